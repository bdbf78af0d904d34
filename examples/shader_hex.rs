//! Assembles a shader from standard input and prints its bytes, ready to paste into a test.
//!
//! ```sh
//! echo s_endpgm | cargo run --example shader_hex -- gfx942
//! echo s_endpgm | cargo run --example shader_hex -- 90402    # gfx_target_version in sysfs
//! ```

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use gpubin::gcn_asm::{Assembler, HexDump};

fn run() -> Result<(), Box<dyn Error>> {
    let target = std::env::args().nth(1).ok_or("usage: shader_hex TARGET < SOURCE")?;
    let assembler = match target.parse() {
        Ok(version) => Assembler::from_kfd_version(version)?,
        Err(_) => Assembler::new(&target)?,
    };
    let code = assembler.assemble(&io::read_to_string(io::stdin())?)?;
    Ok(io::stdout().write_all(HexDump(&code).to_string().as_bytes())?)
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!(
        "{}",
        error.to_string().replace(|it: char| it.is_control() && it != '\n', "\u{fffd}")
    );
    ExitCode::FAILURE
}
