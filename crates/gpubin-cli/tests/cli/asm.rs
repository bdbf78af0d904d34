//! `gpubin asm`.

use std::fs;
use std::path::Path;

use gpubin_testkit::{fixture, fixtures};
use snapbox::cmd::Command;

use crate::gpubin_in;

fn asm(folder: &Path, args: &str) -> Command {
    gpubin_in(folder, &format!("asm {args}"))
}

#[test]
fn the_target_comes_from_the_source() {
    let run = asm(&fixtures(), "programs/language.s --emit raw -o -").assert().success();
    assert_eq!(run.get_output().stdout, fixture("programs/language.bin"));
}

#[test]
fn includes_and_symbols_come_from_the_command_line() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("inc")).unwrap();
    fs::write(folder.path().join("inc/end.inc"), b"s_endpgm CODE ; caf\xe9").unwrap();
    let command = asm(folder.path(), "- -t mi300x -I inc --defsym CODE=0x10 --emit raw -o out");
    command.stdin(".include \"end.inc\"").assert().success();
    assert_eq!(fs::read(folder.path().join("out")).unwrap(), [0x10, 0x00, 0x81, 0xbf]);
}

#[test]
fn an_error_is_drawn_safely_and_nothing_is_written() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.s"), "s_nop 0\ns_branch loop ; \x1b[2J\nlooop:\n").unwrap();
    fs::write(folder.path().join("out"), "old").unwrap();
    let run =
        asm(folder.path(), "a.s -t gfx900 -o out").env("CLICOLOR_FORCE", "1").assert().code(2);
    let message = String::from_utf8_lossy(&run.get_output().stderr);
    for part in ["`loop` is not defined", "a.s:2:10", "^^^^", "did you mean `looop`?"] {
        assert!(message.contains(part), "{message}");
    }
    assert!(!message.contains("\x1b[2J"));
    assert_eq!(fs::read(folder.path().join("out")).unwrap(), b"old");

    fs::write(folder.path().join("a.s"), "s_nop 0").unwrap();
    asm(folder.path(), "a.s -t gfx900 -o ./a.s").assert().code(2);
    assert_eq!(fs::read(folder.path().join("a.s")).unwrap(), b"s_nop 0");
}
