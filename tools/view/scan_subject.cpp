#include "tools/view/scan_subject.hpp"

#include <mutex>
#include <nlohmann/json.hpp>

#include "tools/view/scan_views.hpp"

namespace hst::view {
namespace {

class ScanSubject final : public Subject {
 public:
  ScanSubject(std::string name, const Settings& settings, const FollowOptions& follow, const Observer& observer)
      : name_(std::move(name)), devices_(settings, observer, 1) {
    devices_.reuse();
    if (follow.is_on)
      follower_.emplace(name_, settings, follow);
    else
      Jobs::of_stored(views_for(settings).info(), settings);  // A wrong call ends here, and not in the page.
  }

  Json state() const override {
    const std::lock_guard lock(mutex_);
    Json json{{"name", name_}, {"kind", "scan"}, {"revision", revision_}, {"details", details_}, {"columns", columns_}};
    if (is_growing())
      json["growing"] = {{"projections", follower_->projections()}, {"expected", follower_->expected()}};
    return json;
  }

  Picture picture(const PictureRequest& given, const std::function<bool()>& should_stop) override {
    PictureRequest request = given;
    std::vector<std::string> warnings;
    if (follower_)
      request.settings = is_growing() ? follower_->for_now(given.settings)
                                      : follower_->for_good(given.settings, collecting_warnings({}, warnings));
    ScanViews& views = views_for(request.settings);
    // A part of a turn does not show the axis.
    if (is_growing() && !request.settings.center)
      request.settings.center = static_cast<double>(views.info().columns - 1) / 2;
    if (is_growing()) request.settings.align.clear();
    Picture picture = views.picture(request, should_stop);
    picture.warnings.insert(picture.warnings.begin(), warnings.begin(), warnings.end());
    // Of course frames are missing, and what is found from the others is not to be kept.
    if (is_growing()) picture.warnings = picture.notes = {}, picture.found = {};
    return picture;
  }

  void keep_up() override {
    if (!is_growing() || !follower_->has_news()) return;
    views_.reset();
    const std::lock_guard lock(mutex_);
    const Index before = follower_->projections();
    follower_->look();
    if (follower_->projections() != before || !is_growing()) ++revision_;
  }

  std::pair<std::string, Settings> whole_job(const Settings& settings) const override {
    const std::lock_guard lock(mutex_);
    if (is_growing()) throw UsageError(name_ + " is still being written");
    return {name_, follower_ ? follower_->for_good(settings, {}) : settings};
  }

 private:
  bool is_growing() const { return follower_ && follower_->state() == ScanFollower::State::growing; }

  ScanViews& views_for(const Settings& settings) {
    if (views_ && views_->serves(settings)) return *views_;
    const ScanInfo& scan = views_.emplace(name_, settings, devices_, !is_growing()).info();
    const std::lock_guard lock(mutex_);
    columns_ = scan.columns;
    details_ = concat(count_text(scan.projections, "projection"), " of ", scan.rows, " x ", scan.columns, ", on ",
                      devices_.all().front()->device().name());
    return *views_;
  }

  std::string name_;
  DeviceList devices_;
  std::optional<ScanViews> views_;

  mutable std::mutex mutex_;  // For changes of these, and for other threads' looks at them.
  std::optional<ScanFollower> follower_;
  Index revision_ = 0, columns_ = 0;
  std::string details_;
};

}  // namespace

std::unique_ptr<Subject> scan_subject(const std::string& name, const Settings& settings, const FollowOptions& follow,
                                      const Observer& observer) {
  return std::make_unique<ScanSubject>(name, settings, follow, observer);
}

}  // namespace hst::view
