//! The instruction sets that only their vendors' tools can print.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use gpubin::Kernel;
use gpubin::iga::Iga;

use super::{Disasm, write_pieces, write_text};
use crate::output::{Output, text};
use crate::scan::Failure;

const INSTALL_NVDISASM: &str = "NVIDIA machine code needs `nvdisasm` on PATH: install the CUDA \
    Toolkit or `pip install nvidia-cuda-nvdisasm`, or choose PTX with `--target compute_NN`";

impl Disasm<'_> {
    pub(super) fn iga(
        &self,
        name: &str,
        generation: u32,
        kernels: &[Kernel<'_>],
        output: &mut Output,
    ) -> Result<(), Failure> {
        let iga = Iga::shared().map_err(|error| {
            self.lacks_iga.store(true, Ordering::Relaxed);
            Failure::Other(format!("{name}: {error}"))
        })?;
        let failure = Mutex::new(None);
        let write = |kernel: &&Kernel<'_>, text: &mut Vec<u8>| {
            let kernel_name = String::from_utf8_lossy(kernel.name);
            let kernel_name = text::printable(&kernel_name);
            match iga.disassemble(generation, kernel.code.unwrap_or_default()) {
                Ok(code) => text.extend(format!("// {name}: {kernel_name}\n{code}\n").bytes()),
                Err(error) => {
                    let mut failure = failure.lock().expect("no thread panics with this lock");
                    failure
                        .get_or_insert(Failure::Other(format!("{name}: {kernel_name}: {error}")));
                }
            }
        };
        write_pieces(kernels.iter(), write, self.args.selection.threads(), output)?;
        output.flush()?;
        failure.into_inner().ok().flatten().map_or(Ok(()), Err)
    }

    pub(super) fn nvdisasm(
        &self,
        name: &str,
        cubin: &[u8],
        functions: &[String],
        output: &mut Output,
    ) -> Result<(), Failure> {
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(cubin)?;
        // A pipe for its messages too could fill up while its output is read.
        let mut messages = tempfile::tempfile()?;
        let mut command = Command::new("nvdisasm");
        if !functions.is_empty() {
            command.args(["-fun", &functions.join(",")]);
        }
        command
            .arg(file.path())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(messages.try_clone()?);
        let mut child = match command.spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.lacks_nvdisasm.store(true, Ordering::Relaxed);
                return Err(Failure::Other(format!("{name}: {INSTALL_NVDISASM}")));
            }
            child => child
                .map_err(|error| Failure::Other(format!("{name}: cannot run nvdisasm: {error}")))?,
        };
        let lines = BufReader::new(child.stdout.take().expect("its output is piped")).split(b'\n');
        let copied = writeln!(output, "// {name}").and_then(|()| {
            lines.into_iter().try_for_each(|line| write_text(&[&line?[..], b"\n"].concat(), output))
        });
        let status = child.wait()?;
        copied?;
        if status.success() {
            return Ok(());
        }
        let mut why = Vec::new();
        io::Seek::rewind(&mut messages).and_then(|()| messages.read_to_end(&mut why))?;
        output.flush()?;
        Err(Failure::Other(format!(
            "{name}: nvdisasm failed ({status}): {}",
            String::from_utf8_lossy(&why).trim()
        )))
    }
}
