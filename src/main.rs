//! The `rogueopt` command.

fn main() -> std::process::ExitCode {
    rogueopt::run_command_line()
}
