// The viewer over HTTP, for whoever has its address and nobody else.
#pragma once

#include <memory>
#include <string>

#include "tools/view/viewer.hpp"

namespace hst::view {

class Server {
 public:
  // It serves from threads of its own for as long as it lives. Port 0 takes any that is free.
  Server(Viewer& viewer, const std::string& host, int port);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // With the token.
  const std::string& address() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hst::view
