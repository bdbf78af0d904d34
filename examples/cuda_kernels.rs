//! Prints the kernels of a CUDA library and their parameters, with `cubin` alone.
//!
//! ```text
//! cargo run --example cuda_kernels -- fixtures/nvidia/kernels.so
//! ```

use std::error::Error;
use std::io::Write;

use cubin::{Buffer, Cubin, EntryKind};

mod support;

fn main() -> std::process::ExitCode {
    support::run("LIBRARY", |path, out| {
        let library = support::map(path)?;
        print_kernels(&library, out)
    })
}

fn print_kernels(library: &[u8], out: &mut dyn Write) -> Result<(), Box<dyn Error>> {
    // Compressed entries are inflated into this, one after another. The others are borrowed.
    let mut buffer = Buffer::new();
    for fatbin in cubin::find(library)? {
        for entry in fatbin?.entries() {
            let entry = entry?;
            if entry.kind() != EntryKind::CUBIN {
                continue;
            }
            for kernel in Cubin::parse(entry.payload()?.bytes(&mut buffer)?)?.kernels()? {
                // A name is bytes from the file, so it is escaped on its way to a terminal.
                writeln!(out, "{} {}", entry.sm(), kernel.name().escape_ascii())?;
                let (registers, shared) = (kernel.registers().unwrap_or(0), kernel.shared_bytes());
                writeln!(out, "    {registers} registers, {shared} bytes of shared memory")?;
                for parameter in kernel.parameters() {
                    let at = kernel.parameter_base() + u32::from(parameter.offset);
                    writeln!(
                        out,
                        "    parameter {}: {} bytes at c[0][{at:#x}]",
                        parameter.ordinal, parameter.size
                    )?;
                }
            }
        }
    }
    Ok(())
}
