#include "tools/view/viewer.hpp"

#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "engine/settings/parse.hpp"
#include "filters/device/pixel_op.hpp"
#include "io/base/little_endian.hpp"

namespace hst::view {
namespace {

constexpr std::pair<const char*, Index Place::*> place_names[] = {{"volume", &Place::volume},
                                                                  {"slice", &Place::slice},
                                                                  {"row", &Place::row},
                                                                  {"column", &Place::column},
                                                                  {"projection", &Place::projection}};

Json place_json(const Place& place) {
  Json json;
  for (const auto& [name, member] : place_names) json[name] = place.*member;
  return json;
}

Place place_in(const Json& request) {
  Place place;
  for (const auto& [name, member] : place_names)
    place.*member = static_cast<Index>(clamped(request.value("at", Json::object()).value(name, -1.0), -1.0, 1e9));
  return place;
}

// Counts a request for as long as it lives.
class InHand {
 public:
  explicit InHand(std::atomic<Index>& count, Index weight = 1) : count_(count), weight_(weight) { count_ += weight_; }
  ~InHand() { count_ -= weight_; }
  InHand(const InHand&) = delete;
  InHand& operator=(const InHand&) = delete;

 private:
  std::atomic<Index>& count_;
  Index weight_;
};

// The pixels span the finite values in 65534 steps. The last code is for all others.
std::string encoded(const Picture& picture) {
  constexpr float top = 65534;
  float low = FLT_MAX, high = -FLT_MAX;
#pragma omp simd reduction(min : low) reduction(max : high)
  for (std::size_t i = 0; i < picture.values.size(); ++i) {
    const float value = picture.values[i], for_low = is_finite(value) ? value : FLT_MAX,
                for_high = is_finite(value) ? value : -FLT_MAX;
    low = for_low < low ? for_low : low;
    high = for_high > high ? for_high : high;
  }
  if (low > high) low = high = 0;
  const double step = high - low > 1e-30F ? (double{high} - low) / top : 1;
  const Json header{{"rows", picture.rows},
                    {"columns", picture.columns},
                    {"low", low},
                    {"step", step},
                    {"stepDown", picture.step_down},
                    {"stepAcross", picture.step_across},
                    {"at", place_json(picture.at)},
                    {"sizes", place_json(picture.sizes)},
                    {"units", picture.units},
                    {"voxelMicrons", picture.voxel_size_um.value_or(0)},
                    {"slicePitch", picture.slice_pitch},
                    {"warnings", picture.warnings},
                    {"notes", picture.notes},
                    {"found", picture.found}};
  std::string text = json_text(header);
  text.resize(round_up(std::ssize(text), 2), ' ');
  std::string bytes = little_endian(std::ssize(text), 4) + text;
  const std::size_t start = bytes.size(), count = picture.values.size();
  bytes.resize(start + 2 * count);
  const float *values = picture.values.data(), scale = static_cast<float>(1 / step);
  char* const codes = bytes.data() + start;
  for (std::size_t i = 0; i < count; ++i) {
    const float scaled = (values[i] - low) * scale + 0.5F;
    const auto code = static_cast<std::uint16_t>(static_cast<std::int32_t>(is_finite(scaled) ? scaled : top + 1));
    std::memcpy(codes + 2 * i, &code, sizeof code);
  }
  return bytes;
}

}  // namespace

Json Viewer::controls() const { return subject_->state()["kind"] == "scan" ? form_.controls() : Json::array(); }

Json Viewer::state() const {
  Json json = subject_->state();
  json["run"] = run_.state();
  return json;
}

Picture Viewer::take_turn(const PictureRequest& request) {
  constexpr Index longest_queue = 8;
  const bool is_slice = request.view == ViewKind::slice;
  const InHand picture(pictures_in_hand_), slice(slices_in_hand_, is_slice ? 1 : 0);
  if (pictures_in_hand_ > longest_queue) throw TooManyRequests();
  std::atomic<Index>& latest = latest_.at(static_cast<std::size_t>(request.view));
  const auto is_stale = [this, &latest, is_slice, number = ++latest] {
    return is_closing_ || latest != number || (!is_slice && slices_in_hand_ > 0);
  };
  const std::lock_guard lock(one_picture_);
  if (is_stale()) throw Cancelled();
  return subject_->picture(request, is_stale);
}

std::string Viewer::picture(const Json& request) {
  return encoded(take_turn({parse_enum<ViewKind>(request.at("view").get<std::string>(), view_names), place_in(request),
                            static_cast<Index>(clamped(request.value("coarseness", 1.0), 1.0, 16.0)),
                            form_.settings_for(request.value("settings", Json::object()))}));
}

Json Viewer::commands(const Json& request) const {
  return form_.commands_for(request.value("settings", Json::object()), std::max<Index>(place_in(request).slice, 0));
}

void Viewer::start_run(const Json& request) {
  const auto [scan, settings] = subject_->whole_job(form_.settings_for(request.value("settings", Json::object())));
  run_.start(scan, settings);
}

void Viewer::keep_up() {
  if (const std::unique_lock lock(one_picture_, std::try_to_lock); lock) subject_->keep_up();
}

}  // namespace hst::view
