#include <derail/laws/commands/commands.hpp>
#include <derail/sim/cli/main.hpp>
#include <derail/sim/cli/version.hpp>

int main(int argc, char** argv) {
  return derail::cli::main(argc, argv, derail::registered_scenarios(), derail::laws::commands(),
                           derail::commit());
}
