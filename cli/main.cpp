#include <CLI/CLI.hpp>

#include <iostream>

#include "base/json_view.h"
#include "base/log.h"
#include "server/serve.h"

int main(int argc, char** argv) {
  using namespace gangway;
  CLI::App app("Puts Argo Workflows and Tekton under Kueue", "gangway");
  app.require_subcommand(1);
  server::ServeOptions options;
  const auto duration = [](Duration& into) {
    return [&into](const std::string& text) {
      const auto value = parse_duration(text);
      if (!value) throw CLI::ValidationError(text + " is not a duration, such as 10s");
      into = *value;
    };
  };
  auto level = log::Level::kInfo;
  const std::map<std::string, log::Level> levels{{"debug", log::Level::kDebug},
                                                 {"info", log::Level::kInfo},
                                                 {"warning", log::Level::kWarning},
                                                 {"error", log::Level::kError}};
  auto* serve = app.add_subcommand("serve", "Run the webhook and the reconcile loop");
  serve->add_option("--config", options.config_file, "The config file; read again when it changes");
  serve->add_option("--kubeconfig", options.credentials.kubeconfig, "Credentials, outside a cluster");
  serve->add_option("--context", options.credentials.context, "The kubeconfig's context");
  serve->add_option("--listen", options.listen, "HOST:PORT for /mutate and /validate");
  serve->add_option("--metrics-listen", options.metrics_listen, "HOST:PORT for /metrics, /healthz and /readyz");
  serve->add_option("--namespace", options.ns, "Gangway's own namespace");
  serve->add_option("--name", options.name, "The name of its Service, Lease and webhook configurations");
  serve->add_option("--tls-dir", options.tls_dir,
                    "A folder with tls.crt and tls.key; without it Gangway makes its own");
  serve->add_option_function<std::string>("--drain-delay", duration(options.drain_delay),
                                          "How long to go on serving after SIGTERM");
  serve->add_option_function<std::string>("--ca-settle", duration(options.ca_settle),
                                          "The wait between the phases of a CA rotation");
  serve->add_option("--log-level", level, "debug, info, warning or error")->transform(CLI::CheckedTransformer(levels));
  CLI11_PARSE(app, argc, argv);
  try {
    log::set_level(level);
    server::serve(options);
  } catch (const InputError& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
