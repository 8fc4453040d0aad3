#include "base/completion.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/shell.h"
#include "base/text.h"

namespace ds {
namespace {

struct Flag {
  std::vector<std::string> names;  // With their dashes.
  std::string purpose;
  bool takes_value;
  std::string values;  // Between spaces; empty for files.
};

struct Command {
  std::string name;  // Empty while none is typed.
  std::string purpose;
  std::vector<Flag> flags;
};

struct Program {
  std::string name;
  std::vector<Command> commands;  // The nameless one is last.

  std::string CommandNames() const {
    std::vector<std::string> names;
    for (const Command& command : commands) {
      if (!command.name.empty()) names.push_back(command.name);
    }
    return fmt::format("{}", fmt::join(names, " "));
  }
};

std::string ValuesOf(const CLI::Option& option) {
  std::string type = option.get_type_name();
  if (type.ends_with('}')) {  // As CLI11 lists a set.
    type.pop_back();
    type.erase(0, type.find('{') + 1);
  } else if (type.find_first_of("|,") == type.npos || type != LowerCase(type)) {
    return "";
  }
  std::ranges::replace(type, '|', ' ');
  std::ranges::replace(type, ',', ' ');
  return type;
}

void AddFlags(const CLI::App& app, std::vector<Flag>& flags) {
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty() || !option->nonpositional()) continue;
    Flag flag = {.purpose = option->get_description(),
                 .takes_value = option->get_items_expected_max() > 0,
                 .values = ValuesOf(*option)};
    for (const std::string& name : option->get_snames())
      flag.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames())
      flag.names.push_back("--" + name);
    if (!std::ranges::contains(flags, flag.names, &Flag::names))
      flags.push_back(std::move(flag));
  }
}

Program ProgramOf(const CLI::App& app, std::string_view default_command) {
  Program program = {app.get_name()};
  Command nameless;
  for (const CLI::App* task : app.get_subcommands(nullptr)) {
    if (task->get_group().empty()) continue;
    Command command = {task->get_name(), task->get_description()};
    AddFlags(*task, command.flags);
    AddFlags(app, command.flags);
    if (command.name == default_command) nameless.flags = command.flags;
    program.commands.push_back(std::move(command));
  }
  AddFlags(app, nameless.flags);
  program.commands.push_back(std::move(nameless));
  return program;
}

// Where no word fits, bash goes on to the files.
std::string ForBash(const Program& program) {
  std::string cases;
  for (const Command& command : program.commands) {
    std::vector<std::string> all;
    for (const Flag& flag : command.flags) {
      for (const std::string& name : flag.names) {
        all.push_back(name);
        if (flag.values.empty()) continue;
        cases += fmt::format("    {},{},*) words='{}' ;;\n", command.name, name,
                             flag.values);
      }
    }
    cases += fmt::format("    {},*,-*) words='{}' ;;\n", command.name,
                         fmt::join(all, " "));
  }
  return fmt::format(R"(_{0}() {{
  local word command= words=
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    [[ ' {1} ' == *" $word "* ]] && command=$word && break
  done
  ((COMP_CWORD == 1)) && words='{1}'
  case $command,$3,$2 in
{2}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _{0} {0}
)",
                     program.name, program.CommandNames(), cases);
}

std::string ForFish(const Program& program) {
  const std::string start = "complete -c " + program.name;
  const std::string names = program.CommandNames();
  const std::string none_typed =
      fmt::format("{} -n 'not __fish_seen_subcommand_from {}'", start, names);
  std::string script;
  for (const Command& command : program.commands) {
    std::string when = names.empty() ? start : none_typed;
    if (!command.name.empty()) {
      script += fmt::format("{} -a {} -d {}\n", none_typed, command.name,
                            ShellQuoted(command.purpose));
      when = fmt::format("{} -n '__fish_seen_subcommand_from {}'", start,
                         command.name);
    }
    for (const Flag& flag : command.flags) {
      script += when;
      for (const std::string& name : flag.names) {
        script += name.starts_with("--") ? " -l " + name.substr(2)
                                         : " -s " + name.substr(1);
      }
      if (flag.takes_value)
        script += flag.values.empty() ? " -r" : " -xa '" + flag.values + "'";
      script += fmt::format(" -d {}\n", ShellQuoted(flag.purpose));
    }
  }
  return script;
}

std::string ForZsh(const Program& program) {
  std::string cases;
  for (const Command& command : program.commands) {
    cases += fmt::format("  '{}') _arguments", command.name);
    for (const Flag& flag : command.flags) {
      std::string purpose;
      for (const char letter : flag.purpose) {
        if (letter == '[' || letter == ']') purpose += '\\';
        purpose += letter;
      }
      const std::string value = !flag.takes_value ? ""
                                : flag.values.empty()
                                    ? ": :_files"
                                    : ": :(" + flag.values + ")";
      for (const std::string& name : flag.names) {
        cases += " \\\n    " +
                 ShellQuoted(fmt::format("*{}[{}]{}", name, purpose, value));
      }
    }
    cases += " '*: :_files' ;;\n";
  }
  return fmt::format(R"(#compdef {}
local -a tasks=({}) before=(${{words[2,CURRENT-1]}})
((CURRENT == 2)) && compadd -a tasks
case ${{${{before:*tasks}}[1]}} in
{}esac
)",
                     program.name, program.CommandNames(), cases);
}

}  // namespace

std::string CompletionScript(const CLI::App& app, std::string_view shell,
                             std::string_view default_command) {
  const Program program = ProgramOf(app, default_command);
  return shell == "bash"   ? ForBash(program)
         : shell == "fish" ? ForFish(program)
                           : ForZsh(program);
}

}  // namespace ds
