#include "tools/common/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "engine/settings/parse.hpp"
#include "hst/reconstruct.hpp"

namespace hst {
namespace {

// Each option on a line of its own, with its help wrapped below: lists of choices are too long for columns.
class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_option(const CLI::Option* option, bool is_positional) const override {
    constexpr std::size_t width = 100;
    const std::string indent = "     ";
    std::string text = "  " + make_option_name(option, is_positional);
    if (!is_positional && option->get_items_expected_max() > 0) text += " " + option->get_type_name();
    std::string line = indent;
    for (const std::string_view word : split(option->get_description(), ' ')) {
      if (line.size() + word.size() >= width) text += "\n" + std::exchange(line, indent);
      line += concat(' ', word);
    }
    return concat(text, '\n', line, '\n');
  }
};

}  // namespace

struct CommandLine::State {
  CLI::App app;
  std::string group = "Options";

  CLI::Option* add(std::string_view names, std::string_view values, std::string_view help, Handler handler) {
    const std::string long_name(split(names, ',').back());
    const auto named = [handler = std::move(handler), long_name](const std::string& value) {
      try {
        handler(value);
      } catch (const UsageError& error) {
        if (std::string_view(error.what()).starts_with(long_name)) throw;
        throw UsageError(concat(long_name, ": ", error.what()));
      }
    };
    return app.add_option_function<std::string>(std::string(names), named, std::string(help))
        ->type_name(std::string(values))
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
        ->group(group);
  }
};

CommandLine::CommandLine(const std::string& program, const std::string& summary, const std::string& examples)
    : state_(std::make_unique<State>()) {
  CLI::App& app = state_->app;
  app.name(program)->description(summary)->footer("Examples:\n" + examples);
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_help_flag("-h,--help", "Print this help.");
  printing_flag("--version", "Print the version.", [program] { return concat(program, ' ', version()); });
}

CommandLine::~CommandLine() = default;

void CommandLine::group(std::string_view title) { state_->group = title; }

void CommandLine::positional(std::string_view name, std::string_view help, std::string& value) {
  state_->app.add_option(std::string(name), value, std::string(help))->required();
}

void CommandLine::positional(std::string_view name, std::string_view help, std::vector<std::string>& values) {
  state_->app.add_option(std::string(name), values, std::string(help));
}

void CommandLine::option(std::string_view names, std::string_view values, std::string_view help, Handler handler) {
  state_->add(names, values, help, std::move(handler));
}

void CommandLine::option(std::string_view names, std::string_view values, std::string_view help, std::string& value) {
  state_->add(names, values, help, [&value](const std::string& text) { value = text; });
}

void CommandLine::required(std::string_view names, std::string_view values, std::string_view help, Handler handler) {
  state_->add(names, values, help, std::move(handler))->required();
}

void CommandLine::flag(std::string_view names, std::string_view help, bool& value) {
  state_->app.add_flag(std::string(names), value, std::string(help))->group(state_->group);
}

void CommandLine::flag(std::string_view names, std::string_view help, Handler handler) {
  const auto tell = [handler = std::move(handler)](std::int64_t count) { handler(count > 0 ? "true" : "false"); };
  state_->app.add_flag_function(std::string(names), tell, std::string(help))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
      ->group(state_->group);
}

void CommandLine::printing_flag(std::string_view names, std::string_view help, std::function<std::string()> text) {
  const auto print = [text = std::move(text)] { throw CLI::CallForVersion(text(), 0); };
  state_->app.add_flag_callback(std::string(names), print, std::string(help))->group(state_->group);
}

bool CommandLine::parse(int argc, const char* const* argv) {
  try {
    state_->app.parse(argc, argv);
    return true;
  } catch (const CLI::Success& request) {
    state_->app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError(concat(error.what(), "; see ", state_->app.get_name(), " --help"));
  }
}

}  // namespace hst
