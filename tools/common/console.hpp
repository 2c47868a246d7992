// What every command does on its terminal: messages, progress, Ctrl-C and the exit status.
#pragma once

#include <functional>
#include <string>

#include "hst/observer.hpp"

namespace hst {

// Runs a command's body, prints any error as one message, and gives the exit status: 0, 1 for a failure, 2 for a wrong
// call, 130 after Ctrl-C and 143 after SIGTERM.
int run_command(const std::function<void()>& body);

// To standard output, at once. Like all that this file prints, it shows control characters as text.
void print_result(const std::string& text);

// Prints messages and progress, counted in `unit`s, to standard error, and stops the work after Ctrl-C.
// `quiet` leaves only the warnings.
Observer console_observer(const std::string& unit, bool quiet);

}  // namespace hst
