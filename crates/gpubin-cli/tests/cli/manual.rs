//! The manual: the commands that it shows do what it says, and each command has its help.

use std::path::Path;
use std::{env, fs};

use gpubin_testkit::fixtures;
use snapbox::cmd::{Command, cargo_bin};

fn shell(folder: &Path, line: &str) -> Command {
    let binaries = cargo_bin!("gpubin").parent().unwrap().to_owned();
    let path = env::join_paths(
        [binaries].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())),
    );
    Command::new("sh").args(["-c", line]).env("PATH", path.unwrap()).current_dir(folder)
}

fn stdout(line: &str) -> String {
    String::from_utf8(shell(&fixtures(), line).assert().success().get_output().stdout.clone())
        .unwrap()
}

/// Runs each `$` line of the page's `console` blocks. What follows one, if anything, is its output.
fn run_page(page: &str) {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(fixtures(), folder.path().join("fixtures")).unwrap();
    let text = fs::read_to_string(fixtures().join("..").join(page)).unwrap();
    let blocks = text.split("```console").skip(1).map(|block| block.split("\n```").next().unwrap());
    let steps: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(steps.len() > 5, "{page} shows too few commands");
    for step in steps {
        let (line, expected) = step.split_once('\n').unwrap_or((step, ""));
        let ran = shell(folder.path(), line).assert().success();
        if !expected.trim().is_empty() {
            ran.stdout_eq(format!("{}\n", expected.trim_end()));
        }
    }
}

#[test]
fn the_readme_is_true() {
    run_page("README.md");
}

#[test]
fn the_recipes_are_true() {
    run_page("docs/recipes.md");
}

#[test]
fn each_command_has_an_example_a_man_page_and_completions() {
    let folder = tempfile::tempdir().unwrap();
    shell(folder.path(), "gpubin man -o man").assert().success();
    let (help, completions) = (stdout("gpubin --help"), stdout("gpubin completions bash"));
    let listed = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let names = listed.lines().filter(|line| !line.starts_with("   "));
    for name in names.map(|line| line.split_whitespace().next().unwrap()).filter(|&it| it != "help")
    {
        assert!(stdout(&format!("gpubin {name} --help")).contains("\nExample"), "{name}");
        assert!(folder.path().join(format!("man/gpubin-{name}.1")).exists(), "{name}");
        assert!(completions.contains(&format!("gpubin,{name})")), "{name}");
    }
}
