// The command line's grammar. This is the only file that includes CLI11, which is slow to compile.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>
#ifdef GANGWAY_STATIC
#include <nss.h>
#endif

#include <filesystem>
#include <sstream>

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/terminal.h"
#include "core/base/json_view.h"
#include "core/base/log.h"
#include "core/base/spelling.h"
#include "core/base/text.h"
#include "core/model/settings/settings.h"
#include "core/model/settings/table.h"
#include "core/model/settings/values.h"
#include "server/serve.h"

namespace gangway::cli {
namespace {

constexpr int kBadUsage = 2;
constexpr const char* kRun = "A run's name, or KIND/NAME";
constexpr const char* kOwnConfig = "Gangway's config file, in place of the installed one";

// An empty selector matches everything, and an unset shell variable would give one.
std::string check_selector(const std::string& given) { return trim(given).empty() ? "it is empty; use --all" : ""; }

std::function<std::string(const std::string&)> check_setting(Key key) {
  return [key](const std::string& given) -> std::string {
    try {
      Policy policy;
      apply(key, given, policy);
      return "";
    } catch (const InputError& error) {
      return error.what();
    }
  };
}

std::function<int(const Flags&)> needing_runs(int (*command)(const Flags&)) {
  return [command](const Flags& flags) {
    if (flags.run.empty() && !flags.all && flags.selector.empty()) throw CLI::RequiredError("RUN, --all or --selector");
    return command(flags);
  };
}

int checked_move(const Flags& flags) {
  if (flags.queue.empty() && flags.priority_class.empty()) throw CLI::RequiredError("--queue or --priority-class");
  return move_command(flags);
}

class CommandLine {
 public:
  explicit CommandLine(std::string name) : app_("Puts Argo Workflows and Tekton under Kueue.", std::move(name)) {
    app_.set_version_flag("--version", "gangway " GANGWAY_VERSION, "Print the version and exit");
    // As with kubectl, these may also come before the command.
    add_cluster_flags(app_);
    add_namespace_flag(app_);
    add_offline_commands();
    add_cluster_commands();
    add_serve();
    add_small_commands();
    app_.require_subcommand(0, 1);
  }

  int run(std::vector<std::string> words) {
    if (!words.empty() && words.front() == "__complete") {
      for (const auto& word : completions(grammar_, std::span(words).subspan(1))) print(word + "\n");
      return 0;
    }
    // As with kubectl, `help status` is `status --help`.
    if (!words.empty() && words.front() == "help") {
      words.erase(words.begin());
      words.emplace_back("--help");
    }
    try {
      app_.parse(std::vector(words.rbegin(), words.rend()));
      if (chosen_) return chosen_();
    } catch (const CLI::ParseError& error) {
      // A request for help or for the version.
      if (error.get_exit_code() == 0) return app_.exit(error);
      complain(unknown_command().value_or(error.what()));
      complain("Run with --help for more information.");
      return kBadUsage;
    }
    print(app_.help());
    return 0;
  }

 private:
  // What to say if the first word that was not understood stands where a command should.
  [[nodiscard]] std::optional<std::string> unknown_command() const {
    const auto words = app_.remaining();
    if (!app_.get_subcommands().empty() || words.empty() || words.front().starts_with('-')) return std::nullopt;
    const auto typos = [&](const CLI::App* command) { return edit_distance(words.front(), command->get_name()); };
    const CLI::App* closest = std::ranges::min(app_.get_subcommands({}), {}, typos);
    return fmt::format("unknown command \"{}\"{}", words.front(),
                       typos(closest) > kMostTypos ? "" : fmt::format("; did you mean {}?", closest->get_name()));
  }

  // Each line of `examples` follows the program's name.
  CLI::App& add(const std::string& name, const std::string& summary, std::initializer_list<const char*> examples,
                std::function<int(const Flags&)> command) {
    CLI::App& app = *app_.add_subcommand(name, summary);
    std::string footer = "Examples:";
    for (const char* example : examples) footer += "\n  " + app_.get_name() + " " + example;
    app.footer(footer);
    app.callback([this, command = std::move(command)] { chosen_ = [this, command] { return command(flags_); }; });
    grammar_[""][""].push_back(name);
    grammar_[name][""].emplace_back("--help");
    return app;
  }

  // Notes the option for completion.
  CLI::Option* offer(const CLI::App& app, CLI::Option* option, const std::vector<std::string>& values = {}) {
    auto& follows = grammar_[&app == &app_ ? "" : app.get_name()];
    for (const auto& name : option->get_lnames()) follows[""].push_back("--" + name);
    if (option->get_items_expected_max() == 0) return option;
    for (const auto& name : option->get_lnames()) follows["--" + name] = values;
    for (const auto& name : option->get_snames()) follows["-" + name] = values;
    return option;
  }

  CLI::Option* text(CLI::App& app, const char* names, const char* type, std::string& into, const char* help) {
    return offer(app, app.add_option(names, into, help)->type_name(type));
  }

  CLI::Option* flag(CLI::App& app, const char* names, bool& into, const char* help) {
    return offer(app, app.add_flag(names, into, help));
  }

  CLI::Option* choice(CLI::App& app, const char* names, const std::vector<std::string>& values, const char* help,
                      const std::function<void(const std::string&)>& take) {
    if (names[0] != '-') grammar_[app.get_name()][""] = values;
    return offer(app,
                 app.add_option_function<std::string>(names, take, help)
                     ->type_name(fmt::format("{}", fmt::join(values, "|")))
                     ->check(CLI::IsMember(values).description("")),
                 values);
  }

  void duration(CLI::App& app, const char* name, Duration& into, const char* help) {
    const auto take = [name, &into](const std::string& given) {
      const auto value = parse_duration(given);
      if (!value) throw CLI::ValidationError(name, given + " is not a duration, such as 10s");
      into = *value;
    };
    offer(app, app.add_option_function<std::string>(name, take, help)
                   ->type_name("DURATION")
                   ->default_str(format_duration(into)));
  }

  void add_cluster_flags(CLI::App& app) {
    text(app, "--kubeconfig", "FILE", flags_.credentials.kubeconfig, "The kubeconfig file");
    text(app, "--context", "NAME", flags_.credentials.context, "The kubeconfig's context");
    text(app, "--as", "USER", flags_.credentials.as.user, "The user to impersonate");
    offer(app, app.add_option("--as-group", flags_.credentials.as.groups, "A group to impersonate")
                   ->type_name("GROUP")
                   ->allow_extra_args(false));
    text(app, "--as-uid", "UID", flags_.credentials.as.uid, "The UID to impersonate");
  }

  void add_namespace_flag(CLI::App& app, const char* help = "The namespace; by default the context's") {
    text(app, "-n,--namespace", "NAME", flags_.ns, help);
  }

  void add_config_flag(CLI::App& app, const char* help = "Gangway's config file") {
    text(app, "--config", "FILE", flags_.config, help);
  }

  void add_format_flag(CLI::App& app, const std::vector<std::string>& formats) {
    choice(app, "-o,--output", formats, "The format", [this](const std::string& name) {
      if (name != "text")
        flags_.format = name == "json" ? Format::kJson : name == "csv" ? Format::kCsv : Format::kMermaid;
    });
  }

  void add_offline_commands() {
    CLI::App& plan = add("plan", "Show what runs will ask for, and their problems, offline",
                         {"plan train.yaml", "plan train.yaml templates.yaml queues.yaml --config config.yaml",
                          "plan train.yaml -p workers=8", "plan -o mermaid - < train.yaml"},
                         plan_command);
    plan.add_option("FILE", flags_.files,
                    "Runs, and the templates, queues and namespace that they use; - is standard input")
        ->type_name("")
        ->required();
    add_parameter_flag(plan);
    add_config_flag(plan);
    add_format_flag(plan, {"text", "json", "mermaid"});

    CLI::App& review =
        add("review", "Show the webhooks' answer to a request or an object, offline",
            {"review request.json", "review pod.yaml --with workflow.yaml --with namespace.yaml"}, review_command);
    review.add_option("FILE", flags_.file, "An AdmissionReview or an object; by default standard input")->type_name("");
    offer(review, review.add_option("--with", flags_.files, "Objects that the cluster has, such as the run")
                      ->type_name("FILE")
                      ->allow_extra_args(false));
    add_config_flag(review);
    for (CLI::App* app : {&plan, &review}) add_namespace_flag(*app, "For objects that name none");
  }

  void add_parameter_flag(CLI::App& app) {
    const auto take = [this](const std::vector<std::string>& all) {
      for (const std::string& given : all) {
        const auto equals = given.find('=');
        if (equals == 0 || equals == std::string::npos)
          throw CLI::ValidationError("--parameter", given + " is not NAME=VALUE");
        flags_.parameters[given.substr(0, equals)] = given.substr(equals + 1);
      }
    };
    offer(app, app.add_option_function<std::vector<std::string>>("-p,--parameter", take, "A parameter's value")
                   ->type_name("NAME=VALUE")
                   ->allow_extra_args(false));
  }

  void add_choice_of_runs(CLI::App& app) {
    CLI::Option* run = app.add_option("RUN", flags_.run, kRun)->type_name("");
    CLI::Option* all = flag(app, "--all", flags_.all, "All runs")->excludes(run);
    text(app, "-l,--selector", "SELECTOR", flags_.selector, "The runs that this label selector matches")
        ->check(check_selector)
        ->excludes(run, all);
    flag(app, "-A,--all-namespaces", flags_.all_namespaces, "All namespaces")->excludes(run);
  }

  void add_run_commands() {
    CLI::App& pause = add("pause", "Give a run's quota back, and keep the run",
                          {"pause train-x7k2p", "pause train-x7k2p --now", "pause -l sweep=june", "pause --all -A"},
                          needing_runs(pause_command));
    add_choice_of_runs(pause);
    CLI::Option* now = flag(pause, "--now", flags_.now, "Stop its running steps, to run again on resume");
    flag(pause, "--force", flags_.force, "Stop them even if they cannot run again")->needs(now);

    CLI::App& resume = add("resume", "Take a paused run up again", {"resume train-x7k2p", "resume --all"},
                           needing_runs(resume_command));
    add_choice_of_runs(resume);

    CLI::App& move = add("move", "Send what waits of a run to another queue or priority",
                         {"move train-x7k2p --queue spot", "move train-x7k2p --priority-class urgent"}, checked_move);
    move.add_option("RUN", flags_.run, kRun)->type_name("")->required();
    text(move, "--queue", "NAME", flags_.queue, "A LocalQueue")->check(check_setting(Key::kQueue));
    text(move, "--priority-class", "NAME", flags_.priority_class, "A WorkloadPriorityClass")
        ->check(check_setting(Key::kPriorityClass));
    duration(move, "--timeout", flags_.timeout, "How long to wait for its pods and Workloads to follow");

    for (CLI::App* app : {&pause, &move}) add_config_flag(*app, kOwnConfig);
    for (CLI::App* app : {&pause, &resume, &move}) {
      add_namespace_flag(*app);
      add_cluster_flags(*app);
    }
  }

  void add_views() {
    CLI::App& queue = add("queue", "Show each queue's quota, who holds it, and who is next",
                          {"queue", "queue batch -A --watch", "queue -o json"}, queue_command);
    queue.add_option("QUEUE", flags_.queue, "A ClusterQueue or a LocalQueue")->type_name("");
    flag(queue, "-w,--watch", flags_.watch, "Go on showing changes");
    add_format_flag(queue, {"text", "json"});

    CLI::App& usage = add("usage", "Sum up what runs have held in the last 92 days",
                          {"usage", "usage -A --since 7d --by queue", "usage --by run -o csv"}, usage_command);
    const auto take_since = [this](const std::string& given) {
      flags_.since = parse_age(given);
      if (!flags_.since) throw CLI::ValidationError("--since", given + " is not a duration, such as 7d or 12h");
    };
    offer(usage, usage.add_option_function<std::string>("--since", take_since, "Only this much of the past")
                     ->type_name("DURATION"));
    choice(usage, "--by", {kUsageBys.begin(), kUsageBys.end()}, "What to sum up by; by default the namespace",
           [this](const std::string& name) { flags_.by = value::one_of<UsageBy>(name, kUsageBys); });
    add_format_flag(usage, {"text", "json", "csv"});

    CLI::App& ui = add("ui", "Serve a read-only page of the queues, the runs and their usage",
                       {"ui", "ui -A --listen 127.0.0.1:9000"}, ui_command);
    text(ui, "--listen", "HOST:PORT", flags_.listen, "Where to serve it; port 0 takes a free one")
        ->capture_default_str();

    for (CLI::App* app : {&queue, &ui}) add_config_flag(*app, kOwnConfig);
    for (CLI::App* app : {&queue, &usage, &ui}) {
      add_namespace_flag(*app);
      flag(*app, "-A,--all-namespaces", flags_.all_namespaces, "All namespaces");
      add_cluster_flags(*app);
    }
  }

  void add_cluster_commands() {
    CLI::App& status = add("status", "Show what runs, what waits, and why",
                           {"status", "status -A --watch", "status train-x7k2p -o json"}, status_command);
    status.add_option("RUN", flags_.run, kRun)->type_name("");
    flag(status, "-w,--watch", flags_.watch, "Go on showing changes; with RUN, until it ends");
    flag(status, "--exit-status", flags_.exit_status, "With RUN and --watch: exit with 1 unless it succeeds");
    add_format_flag(status, {"text", "json"});
    add_config_flag(status, kOwnConfig);

    add_views();
    add_run_commands();

    CLI::App& init = add("init", "Print queues for a namespace, sized from the nodes, to apply",
                         {"init | kubectl apply -f -", "init -n team-a > team-a.yaml"}, init_command);

    CLI::App& doctor = add("doctor", "Check an installation, and name the fix for each fault",
                           {"doctor", "doctor -n team-a -o json"}, doctor_command);
    add_namespace_flag(doctor, "The namespace to check; by default all that have opted in");
    add_format_flag(doctor, {"text", "json"});

    CLI::App& release = add("release", "Remove every hold that Gangway caused, to uninstall or in an emergency",
                            {"release -n team-a --dry-run", "release -A --wait"}, release_command);
    flag(release, "--dry-run", flags_.dry_run, "Only show what would be released");
    flag(release, "--wait", flags_.wait, "First wait until the runs that began under Gangway have ended");
    flag(release, "--force", flags_.force, "Go on though runs could then work under one concurrency key at once");

    for (CLI::App* app : {&status, &init, &release}) add_namespace_flag(*app);
    for (CLI::App* app : {&status, &release})
      flag(*app, "-A,--all-namespaces", flags_.all_namespaces, "All namespaces");
    for (CLI::App* app : {&status, &init, &doctor, &release}) add_cluster_flags(*app);
  }

  void add_serve() {
    CLI::App& app = add("serve", "Run the webhook and the reconcile loop",
                        {"serve --namespace gangway-system --config config.yaml"}, [this](const Flags& flags) {
                          serve_.credentials = flags.credentials;
                          serve_.config_file = flags.config;
                          serve_.ns = flags.ns;
                          server::serve(serve_);
                          return 0;
                        });
    add_config_flag(app, "The config file; read again when it changes");
    add_cluster_flags(app);
    add_namespace_flag(app, "Gangway's own namespace");
    text(app, "--listen", "HOST:PORT", serve_.listen, "For /mutate and /validate")->capture_default_str();
    text(app, "--metrics-listen", "HOST:PORT", serve_.metrics_listen, "For /metrics, /healthz and /readyz")
        ->capture_default_str();
    text(app, "--name", "NAME", serve_.name, "Of its Service, Lease and webhook configurations")->capture_default_str();
    text(app, "--tls-dir", "DIR", serve_.tls_dir, "Holds tls.crt and tls.key; without it Gangway makes its own");
    duration(app, "--drain-delay", serve_.drain_delay, "How long to go on serving after SIGTERM");
    duration(app, "--ca-settle", serve_.ca_settle, "The wait between the phases of a CA rotation");
    choice(app, "--log-level", {"debug", "info", "warn", "warning", "error"}, "The least that is logged",
           [](const std::string& name) {
             using log::Level;
             const std::map<char, Level> levels{
                 {'d', Level::kDebug}, {'i', Level::kInfo}, {'w', Level::kWarning}, {'e', Level::kError}};
             log::set_level(levels.at(name.front()));
           });
  }

  void add_small_commands() {
    add("version", "Print the version", {"version"}, [](const Flags&) {
      print("gangway " GANGWAY_VERSION "\n");
      return 0;
    });
    CLI::App& completion =
        add("completion", "Print a script that completes commands in a shell",
            {"completion bash > /etc/bash_completion.d/gangway", "completion fish | source"}, [this](const Flags&) {
              print(completion_script(shell_));
              return 0;
            });
    choice(completion, "SHELL", {"bash", "zsh", "fish"}, "", [this](const std::string& name) {
      shell_ = name;
    })->required();
  }

  CLI::App app_;
  Flags flags_;
  server::ServeOptions serve_;
  std::string shell_;
  Grammar grammar_;
  std::function<int()> chosen_;
};

}  // namespace
}  // namespace gangway::cli

int main(int argc, char** argv) {
#ifdef GANGWAY_STATIC
  // These two are built in. Any other source of names would be loaded from the host, which has another C library.
  __nss_configure_lookup("hosts", "files dns");
#endif
  try {
    const bool plugin = std::filesystem::path(argv[0]).filename() == "kubectl-gangway";
    return gangway::cli::CommandLine(plugin ? "kubectl gangway" : "gangway").run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::istringstream lines(error.what());
    for (std::string line; std::getline(lines, line);) gangway::cli::complain("error: " + line);
    return 1;
  }
}
