//! Names the kernel with the most registers in each image of a library, wheel or folder.
//!
//! ```text
//! cargo run --example scan -- fixtures/sample.whl
//! ```

use std::error::Error;
use std::ops::ControlFlow;

use gpubin::{Buffer, Unit, Walk};

mod support;

fn main() -> std::process::ExitCode {
    support::run("PATH", |path, out| {
        let mut damaged = 0;
        // Each thread describes whole units. The lines come back in the order of the files.
        let threads = std::thread::available_parallelism()?;
        let stopped = Walk::paths([path]).in_parallel(
            threads,
            || describe,
            |lines| {
                let written = match lines.flatten() {
                    Ok(lines) => out.write_all(lines.as_bytes()),
                    // One damaged image need not hide the others.
                    Err(error) => {
                        damaged += u32::from(!error.is_notice());
                        eprintln!("{}", error.to_string().escape_debug());
                        Ok(())
                    }
                };
                written.map_or_else(ControlFlow::Break, ControlFlow::Continue)
            },
        );
        match stopped {
            ControlFlow::Break(error) => Err(Box::<dyn Error>::from(error)),
            _ if damaged > 0 => Err("not all of it could be read".into()),
            _ => Ok(()),
        }
    })
}

fn describe(unit: Unit<'_>, buffer: &mut Buffer) -> Result<String, gpubin::Error> {
    let mut lines = String::new();
    for code in unit.load(buffer)? {
        let (image, kernels) = (code.image(), code.kernels()?);
        let Some(most) = kernels.iter().max_by_key(|kernel| kernel.registers) else { continue };
        let name =
            gpubin::demangle(most.name).unwrap_or_else(|| most.name.escape_ascii().to_string());
        let (target, registers) =
            (image.target.as_deref().unwrap_or("?"), most.registers.unwrap_or(0));
        let line = format!("{}: {target}: {registers} registers in {name}", image.place);
        lines += &format!("{}\n", line.escape_debug());
    }
    Ok(lines)
}
