#include "cli/completion.h"

#include <algorithm>

namespace gangway::cli {

std::vector<std::string> completions(const Grammar& grammar, std::span<const std::string> words) {
  if (words.empty()) return {};
  const std::string& typed = words.back();
  const auto before = words.first(words.size() - 1);
  const auto command = std::ranges::find_if(before, [&](const auto& word) { return grammar.contains(word); });
  const auto& follows = grammar.at(command == before.end() ? "" : *command);
  const auto after_flag = before.empty() ? follows.end() : follows.find(before.back());
  std::vector<std::string> found;
  for (const auto& word : after_flag != follows.end() ? after_flag->second : follows.at("")) {
    if (word.starts_with(typed) && word.starts_with('-') == typed.starts_with('-')) found.push_back(word);
  }
  return found;
}

std::string_view completion_script(std::string_view shell) {
  if (shell == "bash") {
    return R"sh(_gangway() { mapfile -t COMPREPLY < <("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}"); }
complete -o default -F _gangway gangway
)sh";
  }
  if (shell == "zsh") {
    return R"sh(#compdef gangway
_gangway() {
  local -a found=(${(f)"$("${words[1]}" __complete "${(@)words[2,CURRENT]}")"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _gangway ]]; then _gangway; else compdef _gangway gangway; fi
)sh";
  }
  return R"sh(function __gangway
  set -l typed (commandline -ct)
  gangway __complete (commandline -opc)[2..] "$typed"
end
complete -c gangway -f -n '__gangway | string length -q' -a '(__gangway)'
)sh";
}

}  // namespace gangway::cli
