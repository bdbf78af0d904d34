//! Loads a BRIG module as a simulator would, and prints its kernels and its storage map.
//!
//! ```text
//! cargo run --example brig_load -- fixtures/brig/storage.brig
//! ```

use std::error::Error;
use std::io::{self, Write};

use gpubin::brig::{Module, Program, Routine, Segment, StorageMap};

mod support;

const SEGMENTS: [Segment; 6] = [
    Segment::KERNARG,
    Segment::ARG,
    Segment::GROUP,
    Segment::PRIVATE,
    Segment::SPILL,
    Segment::READONLY,
];

fn main() -> std::process::ExitCode {
    support::run("MODULE", |path, out| {
        let file = support::map(path)?;
        let module = Module::open(&file)?;
        let program = Program::load(module)?;
        // A simulator copies this into device memory, and adds its address to each offset.
        let readonly = program.readonly_data()?;

        // A name is bytes from the file, so it is escaped on its way to a terminal.
        writeln!(out, "module {}", module.data(module.directive()?.name())?.escape_ascii())?;
        print_storage(program.storage(), out)?;
        for (index, kernel) in program.kernels().iter().enumerate() {
            print_routine(&format!("kernel {index}"), kernel, out)?;
        }
        for (index, function) in program.functions().iter().enumerate() {
            print_routine(&format!("function {index}"), function, out)?;
        }

        writeln!(out, "\nreadonly data: {} bytes", readonly.len())?;
        for (index, row) in readonly.chunks(16).take(8).enumerate() {
            writeln!(out, "    {:4}  {row:02x?}", 16 * index)?;
        }
        Ok(())
    })
}

fn print_routine(
    title: &str,
    routine: &Routine<'_>,
    out: &mut dyn Write,
) -> Result<(), Box<dyn Error>> {
    let registers = routine.registers()?;
    writeln!(out, "\n{title}: {}", routine.name().escape_ascii())?;
    writeln!(out, "    instructions: {}", routine.instructions().len())?;
    writeln!(
        out,
        "    registers: {} $c, {} $s, {} $d, {} $q",
        registers.control, registers.single, registers.double, registers.quad
    )?;
    let sizes = SEGMENTS.map(|it| format!("{} {}", routine.storage().size(it), spelling(it)));
    writeln!(out, "    bytes: {}", sizes.join(", "))?;
    print_storage(routine.storage(), out)?;
    for label in routine.labels() {
        writeln!(out, "    {} is instruction {}", label.name.escape_ascii(), label.instruction)?;
    }
    Ok(())
}

fn print_storage(storage: &StorageMap<'_>, out: &mut dyn Write) -> io::Result<()> {
    storage.symbols().iter().try_for_each(|symbol| {
        let (segment, name) = (spelling(symbol.segment), symbol.name.escape_ascii());
        writeln!(out, "    {segment:8} offset {:<6} size {:<6} {name}", symbol.offset, symbol.size)
    })
}

fn spelling(segment: Segment) -> &'static str {
    segment.mnemonic().unwrap_or("unknown")
}
