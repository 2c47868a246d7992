// What the page can ask for, whatever carries its requests.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "tools/view/form.hpp"
#include "tools/view/subject.hpp"
#include "tools/view/whole_run.hpp"

namespace hst::view {

class TooManyRequests : public Error {
 public:
  TooManyRequests() : Error("too many pictures are waiting") {}
};

// Any thread may call it.
class Viewer {
 public:
  Viewer(std::unique_ptr<Subject> subject, Form form) : subject_(std::move(subject)), form_(std::move(form)) {}

  Json controls() const;
  Json state() const;
  // The length of a JSON object as four bytes, that object, and 16 bits for each pixel. One that a later request has
  // made stale ends in Cancelled, and so does any other view when a slice is wanted.
  std::string picture(const Json& request);
  Json commands(const Json& request) const;
  void start_run(const Json& request);
  void cancel_run() { run_.cancel(); }

  // Several times a second.
  void keep_up();
  // Ends the pictures in hand.
  void close() { is_closing_ = true; }

 private:
  Picture take_turn(const PictureRequest& request);

  std::unique_ptr<Subject> subject_;
  Form form_;
  std::mutex one_picture_;
  std::array<std::atomic<Index>, 5> latest_{};  // Request, of each view.
  std::atomic<Index> pictures_in_hand_ = 0, slices_in_hand_ = 0;
  std::atomic<bool> is_closing_ = false;
  WholeRun run_;
};

}  // namespace hst::view
