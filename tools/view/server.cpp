#include "tools/view/server.hpp"

#include <fmt/format.h>
#include <httplib.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <random>

#include "engine/settings/parse.hpp"
#include "tools/view/page_files.hpp"

namespace hst::view {
namespace {

using httplib::Request;
using httplib::Response;

constexpr Index largest_request = 4 * mib;

std::string random_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

// Its time does not tell how much of the start is right.
bool starts_with_secret(std::string_view text, std::string_view secret) {
  unsigned differences = text.size() < secret.size() ? 1 : 0;
  for (std::size_t i = 0; i < std::min(text.size(), secret.size()); ++i)
    differences |= static_cast<unsigned char>(text[i] ^ secret[i]);
  return differences == 0;
}

bool is_any_address(const std::string& host) { return host == "0.0.0.0" || host == "::"; }

std::string machine_name() {
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

std::string as_in_url(const std::string& host) {
  return host.find(':') == std::string::npos ? host : concat('[', host, ']');
}

// A foreign page can have a name of its own lead here, but not a number. A tunnel may end on any port.
bool is_own_name(const std::string& header, const std::string& host) {
  const std::string name =
      lower_case(header.substr(0, header.starts_with('[') ? header.find(']') + 1 : header.find(':')));
  if (name == "localhost" || name == "127.0.0.1" || name == "[::1]" || name == lower_case(as_in_url(host))) return true;
  const bool is_number =
      name.starts_with('[') || (!name.empty() && name.find_first_not_of("0123456789.") == std::string::npos);
  return is_any_address(host) && (is_number || name == lower_case(machine_name()));
}

void send_json(Response& response, const Json& json, int status = 200) {
  response.status = status;
  response.set_content(json_text(json), "application/json");
}

void send_error(Response& response, int status, const std::string& message) {
  send_json(response, {{"error", message}, {"control", control_named_in(message)}}, status);
}

// No request of the page's nests deeper, and a deep one would overflow the stack when it is copied.
Json body_of(const Request& request) {
  return Json::parse(request.body, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > 4) throw UsageError("the request nests too deeply");
    return true;
  });
}

template <class Answer>
httplib::Server::Handler answering(Answer answer) {
  return [answer](const Request& request, Response& response) {
    try {
      answer(request.method == "POST" ? body_of(request) : Json(), response);
    } catch (const Cancelled&) {
      send_error(response, 409, "a later request has taken its place");
    } catch (const TooManyRequests& error) {
      send_error(response, 429, error.what());
    } catch (const Json::exception& error) {
      send_error(response, 400, error.what());
    } catch (const std::bad_alloc&) {
      send_error(response, 422, "out of host memory; close other programs, or raise --bin");
    } catch (const std::exception& error) {
      send_error(response, 422, error.what());
    }
  };
}

}  // namespace

struct Server::State {
  Viewer& viewer;
  std::string host, prefix = concat('/', random_token(), '/'), address;
  httplib::Server http;
  std::jthread thread;

  // 0 for a request that may pass.
  int refusal_of(const Request& request) const {
    const std::string name = request.get_header_value("Host");
    if (!is_own_name(name, host)) return 421;
    if (!starts_with_secret(request.path, prefix)) return 403;
    if (request.has_header("Origin") && request.get_header_value("Origin") != "http://" + name) return 403;
    // Their length is not known beforehand.
    if (request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding")) return 411;
    if (request.has_header("Range")) return 400;
    return request.method == "GET" || (request.method == "POST" && request.has_header("Content-Length")) ? 0 : 405;
  }

  void guard() {
    http.set_pre_routing_handler([this](const Request& request, Response& response) {
      const int status = refusal_of(request);
      if (status == 0) return httplib::Server::HandlerResponse::Unhandled;
      response.status = status;
      response.set_header("Connection", "close");
      response.set_content("Use the whole address that hst-view has printed.\n", "text/plain");
      return httplib::Server::HandlerResponse::Handled;
    });
    http.set_default_headers(
        {{"Content-Security-Policy",
          "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
         {"X-Content-Type-Options", "nosniff"},
         {"Referrer-Policy", "same-origin"},
         {"Cache-Control", "no-store"}});
    http.set_payload_max_length(largest_request);
    // The library's own choice would let another program share the port.
    http.set_socket_options([](int socket) {
      const int yes = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    http.set_tcp_nodelay(true);
    http.set_keep_alive_timeout(1);
    http.set_keep_alive_max_count(1000);
    http.new_task_queue = [] { return new httplib::ThreadPool(24); };
  }

  void route() {
    for (const PageFile& file : page_files()) {
      const char* type = file.name.ends_with(".js")    ? "text/javascript"
                         : file.name.ends_with(".css") ? "text/css"
                                                       : "text/html";
      http.Get(concat(prefix, file.name == "index.html" ? "" : file.name),
               [file, type](const Request&, Response& response) {
                 response.set_content(std::string(file.content), concat(type, "; charset=utf-8"));
               });
    }
    http.Get(prefix + "controls",
             answering([this](const Json&, Response& response) { send_json(response, viewer.controls()); }));
    http.Get(prefix + "state",
             answering([this](const Json&, Response& response) { send_json(response, viewer.state()); }));
    http.Post(prefix + "picture", answering([this](const Json& request, Response& response) {
                response.body = viewer.picture(request);
                response.set_header("Content-Type", "application/octet-stream");
              }));
    http.Post(prefix + "commands", answering([this](const Json& request, Response& response) {
                send_json(response, viewer.commands(request));
              }));
    http.Post(prefix + "run", answering([this](const Json& request, Response& response) {
                viewer.start_run(request);
                send_json(response, viewer.state());
              }));
    http.Post(prefix + "cancel", answering([this](const Json&, Response& response) {
                viewer.cancel_run();
                send_json(response, viewer.state());
              }));
  }
};

Server::Server(Viewer& viewer, const std::string& host, int port) : state_(new State{viewer, host}) {
  state_->guard();
  state_->route();
  httplib::Server& http = state_->http;
  const int bound = port == 0 ? http.bind_to_any_port(host) : http.bind_to_port(host, port) ? port : -1;
  if (bound < 0)
    throw Error(
        concat("cannot listen on port ", port, " of ", host,
               ": it is taken or reserved, or that is no address of this machine; --port 0 takes any free port"));
  state_->address =
      concat("http://", is_any_address(host) ? machine_name() : as_in_url(host), ':', bound, state_->prefix);
  state_->thread = std::jthread([&http] { http.listen_after_bind(); });
  // Until then, it would not hear that it is to stop.
  while (!http.is_running()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

Server::~Server() {
  state_->viewer.close();
  state_->http.stop();
}

const std::string& Server::address() const { return state_->address; }

}  // namespace hst::view
