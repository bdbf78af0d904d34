//! Gives the first kernel of a cubin 128 more bytes of code, more registers and another barrier, in
//! memory, and prints what that changed.
//!
//! ```text
//! cargo run --example patch_cubin -- fixtures/nvidia/sm_86.cubin
//! ```

use cubin::Cubin;
use cubin::patch::{MAX_BARRIERS, MAX_REGISTERS, Patch};

mod support;

fn main() -> std::process::ExitCode {
    support::run("CUBIN", |path, out| {
        let file = support::map(path)?;
        let cubin = Cubin::parse(&*file)?;
        let kernel = *cubin.kernels()?.first().ok_or("the cubin has no kernels")?;

        // An assembler's output goes here. A second copy of the code's end is valid, and never runs.
        let old = kernel.function().code().bytes();
        let code = [old, &old[old.len().saturating_sub(128)..]].concat();
        let patch = Patch::new()
            .code(&code)
            .registers(MAX_REGISTERS.min(kernel.registers().unwrap_or(0) + 8))
            .barriers(MAX_BARRIERS.min(kernel.barriers() + 1))
            .drop_mercury(true);
        let patched = cubin.patch(kernel.name(), &patch)?;

        for change in &patched.changes {
            writeln!(out, "{}: {change}", kernel.name().escape_ascii())?;
        }
        // `patched.bytes.to_vec()` is ready for a file or for `cuModuleLoadData`.
        Ok(writeln!(out, "cubin: {} -> {} bytes", file.len(), patched.bytes.len())?)
    })
}
