//! What only `llvm-objdump` prints: warnings, and the banks of VGPRs on gfx125x.

use std::fmt::Write;
use std::process::Command;

use anyhow::{Result, ensure};
use fastrand::Rng;
use gcn_asm::{Text, VgprBanks};

use super::judge::{Judge, Read, disassemble};
use super::vary::Word;
use crate::llvm;
use crate::probe::Probe;

/// `s_set_vgpr_msb 0`.
const SET_BANKS: u32 = 0xbf86_0000;

impl Judge<'_> {
    /// Lists, one after another, those of the words that print the same on their own.
    pub(super) fn listing(&mut self, probe: &Probe, words: &[Word], rng: &mut Rng) -> Result<()> {
        let target = self.target.in_llvm_22();
        let mut code = Vec::new();
        for (word, read) in words.iter().zip(disassemble(probe, target, words)?) {
            let (Read::Instruction(theirs), Some(ours)) = (read, self.isa.decode(word)) else {
                continue;
            };
            // A branch would be printed with a label, and zeros as dots.
            if theirs.text == ours.to_string()
                && ours.branch_target(0).is_none()
                && ours.words()[0] != 0
            {
                if target.processor.is_gfx125() && rng.u8(..4) == 0 {
                    code.extend((SET_BANKS | rng.u32(..256)).to_le_bytes());
                }
                code.extend(theirs.bytes);
            }
        }
        let folder = tempfile::TempDir::new()?;
        let path = |name| folder.path().join(name);
        std::fs::write(path("code"), &code)?;
        std::fs::write(path("code.s"), format!(".incbin {:?}\n", path("code")))?;
        let mut assemble = Command::new("llvm-mc");
        assemble.args([
            "-triple=amdgcn-amd-amdhsa",
            "-filetype=obj",
            "-mcpu",
            target.processor.name(),
            "-o",
        ]);
        llvm::output(assemble.args([path("code.o"), path("code.s")]))?;
        let features = format!("--mattr={}", target.features());
        let listing =
            llvm::output(Command::new("llvm-objdump").args(["-d", &features]).arg(path("code.o")))?;

        let lines: Vec<_> = listing.lines().filter_map(|line| line.split_once("// ")).collect();
        ensure!(
            lines.len() == self.isa.decoder(&code).count(),
            "llvm-objdump lists other instructions for {target}"
        );
        let (mut banks, mut text) = (VgprBanks::default(), Text::new());
        for (instruction, (theirs, comment)) in self.isa.decoder(&code).flatten().zip(lines) {
            banks.print(&instruction, &mut text);
            let mut ours = text.as_str().to_owned();
            instruction.warning().map_or(Ok(()), |warning| write!(ours, " ; {warning}"))?;
            let theirs =
                format!("{}{}", theirs.trim(), comment.find(" ; ").map_or("", |at| &comment[at..]));
            match ours == theirs {
                true => self
                    .verdict
                    .agree("lines of llvm-objdump are the same, with warnings and banks"),
                false => self.fail("is listed otherwise", &theirs, &ours),
            }
        }
        Ok(())
    }
}
