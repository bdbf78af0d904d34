//! Puts words and lines before both `gcn-asm` and LLVM, and records where they part.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use gcn_asm::Isa;

use super::differences::{self, Case};
use super::hex;
use super::vary::Word;
use crate::llvm::{Assembled, Listed, Target};
use crate::probe::Probe;

/// How many words go to LLVM at once.
pub(super) const BATCH: usize = 100_000;
/// How many examples of each kind of failure are printed.
const EXAMPLES: usize = 6;

/// What a run has found so far.
#[derive(Default)]
pub(super) struct Verdict {
    /// How many checks of each kind agreed.
    agreed: BTreeMap<&'static str, u64>,
    /// How often each known difference was met, and its last example.
    known: BTreeMap<&'static str, (u64, String)>,
    failures: BTreeMap<String, (u64, Vec<String>)>,
}

impl Verdict {
    pub(super) fn agree(&mut self, what: &'static str) {
        *self.agreed.entry(what).or_default() += 1;
    }

    fn know(&mut self, difference: &'static str, example: String) {
        let entry = self.known.entry(difference).or_default();
        *entry = (entry.0 + 1, example);
    }

    fn fail(&mut self, kind: String, example: String) {
        let (count, examples) = self.failures.entry(kind).or_default();
        *count += 1;
        // Spread the examples over the run.
        if count.is_power_of_two() {
            examples.push(example);
            if examples.len() > EXAMPLES {
                examples.remove(1);
            }
        }
    }

    pub(super) fn conclude(self) -> Result<()> {
        for (kind, (count, examples)) in &self.failures {
            println!("FAILED {count} times: {kind}");
            examples.iter().for_each(|example| println!("    {example}"));
        }
        self.agreed.iter().for_each(|(what, count)| println!("{count:>11} {what}"));
        for (what, (count, example)) in &self.known {
            println!("{count:>11} known difference: {what}\n{:12}{example}", "");
        }
        let failures: u64 = self.failures.values().map(|(count, _)| count).sum();
        ensure!(failures == 0, "{failures} differences from LLVM");
        ensure!(!self.agreed.is_empty(), "nothing was compared");
        Ok(())
    }
}

/// What LLVM's disassembler makes of a word.
pub(super) enum Read {
    Instruction(Listed),
    Invalid,
    /// It crashes, or the processor has no disassembler.
    Unknown,
}

pub(super) fn disassemble(probe: &Probe, target: Target, words: &[Word]) -> Result<Vec<Read>> {
    if !target.has_disassembler() {
        return Ok(words.iter().map(|_| Read::Unknown).collect());
    }
    let answer = probe.ask("decode", target, words.as_flattened())?;
    ensure!(answer.lines().count() == words.len(), "the probe skipped a word");
    let read = |(line, word): (&str, &Word)| {
        Ok(match line.split_once(' ') {
            None => Read::Unknown,
            Some(("0", _)) => Read::Invalid,
            Some((size, text)) => Read::Instruction(Listed {
                text: text.to_owned(),
                bytes: word[..size.parse()?].to_vec(),
            }),
        })
    };
    answer.lines().zip(words).map(read).collect()
}

pub(super) struct Judge<'a> {
    pub(super) target: Target,
    pub(super) isa: Isa,
    pub(super) verdict: &'a mut Verdict,
}

impl Judge<'_> {
    /// Checks how words print, and how their text assembles. Returns the lines that assemble.
    pub(super) fn words(&mut self, probe: &Probe, words: &[Word]) -> Result<Vec<String>> {
        let mut cases = Vec::new();
        for (word, read) in words.iter().zip(disassemble(probe, self.target, words)?) {
            let ours = self
                .isa
                .decode(word)
                .map(|it| Listed { text: it.to_string(), bytes: it.encode().to_vec() });
            match (read, ours) {
                (Read::Instruction(theirs), ours) => {
                    cases.push((theirs.text.clone(), Some(theirs), ours));
                }
                // With no text from LLVM, its assembler judges ours.
                (Read::Unknown, Some(ours)) => cases.push((ours.text.clone(), None, Some(ours))),
                (Read::Unknown, None) => {}
                (Read::Invalid, None) => self.verdict.agree("words are invalid to both"),
                (Read::Invalid, Some(ours))
                    if let Some(known) = differences::in_decoding(&ours) =>
                {
                    self.verdict.know(known, ours.text);
                }
                (Read::Invalid, Some(ours)) => {
                    self.fail("only we decode", &ours.text, &hex(&ours.bytes));
                }
            }
        }
        // LLVM's notes on what it cannot print are comments to its assembler.
        let (noted, cases): (Vec<_>, Vec<_>) =
            cases.into_iter().partition(|case| differences::has_note(&case.0));
        noted.into_iter().for_each(|case| self.verdict.know(differences::NOTED, case.0));
        let lines: Vec<_> = cases.iter().map(|case| case.0.as_str()).collect();
        let answers = self.lines(&lines)?;
        let (mut valid, mut disputed) = (Vec::new(), Vec::new());
        for ((line, theirs, ours), answer) in cases.into_iter().zip(answers) {
            match (theirs, ours, &answer) {
                (Some(theirs), Some(ours), _) if theirs == ours => {
                    self.verdict.agree("words print the same");
                }
                (Some(theirs), ours, _) => disputed.push((theirs, ours, answer.clone())),
                (None, Some(ours), Ok(listed))
                    if listed.bytes == ours.bytes && !self.target.has_disassembler() =>
                {
                    match listed.text == ours.text {
                        true => self
                            .verdict
                            .agree("words of gfx6 and gfx7 print as llvm-mc echoes them"),
                        false => self.fail("is echoed otherwise", &line, &listed.text),
                    }
                }
                (None, ..) => {}
            }
            valid.extend(answer.is_ok().then_some(line));
        }
        self.printing(&disputed)?;
        Ok(valid)
    }

    /// Settles words that print otherwise: LLVM's text, ours, and what llvm-mc makes of LLVM's.
    fn printing(&mut self, disputed: &[(Listed, Option<Listed>, Assembled)]) -> Result<()> {
        let lines: Vec<_> =
            disputed.iter().map(|case| case.1.as_ref().map_or("s_nop 0", |it| &it.text)).collect();
        for ((theirs, ours, answer), of_ours) in disputed.iter().zip(self.target.assemble(&lines)?)
        {
            match differences::in_printing(theirs, ours.as_ref(), answer, &of_ours) {
                Some(known) => {
                    self.verdict.know(known, format!("{}: {}", self.target, theirs.text));
                }
                None => {
                    let detail = format!(
                        "{}: we print {:?}",
                        hex(&theirs.bytes),
                        ours.as_ref().map(|it| &it.text)
                    );
                    self.fail("prints otherwise", &theirs.text, &detail);
                }
            }
        }
        Ok(())
    }

    /// Checks that each line assembles to the same bytes, or is refused by both.
    pub(super) fn lines(&mut self, lines: &[impl AsRef<str>]) -> Result<Vec<Assembled>> {
        let answers = self.target.assemble(lines)?;
        let mut disputed = Vec::new();
        for (line, theirs) in lines.iter().map(AsRef::as_ref).zip(&answers) {
            match (self.isa.parse(line), theirs) {
                (Ok(ours), Ok(theirs)) if *ours.encode() == theirs.bytes => {
                    self.verdict.agree("lines assemble to the same bytes");
                }
                (Err(_), Err(_)) => self.verdict.agree("lines are refused by both"),
                (ours, theirs) => disputed.push((line, ours, theirs)),
            }
        }
        if self.target.is_retired() {
            // We follow LLVM 22 where it has changed, so it settles these as lines of gfx942.
            let lines: Vec<_> = disputed.iter().map(|case| case.0).collect();
            lines
                .iter()
                .for_each(|line| self.verdict.know(differences::OLDER_LLVM, (*line).to_owned()));
            Judge { target: self.target.in_llvm_22(), isa: self.isa, verdict: self.verdict }
                .lines(&lines)?;
            return Ok(answers);
        }
        // A second opinion on each: with plain 16-bit registers, and on our own spelling.
        let plain = Target { true16: false, ..self.target };
        let plain = plain.assemble(&disputed.iter().map(|case| case.0).collect::<Vec<_>>())?;
        let respelled: Vec<_> = disputed
            .iter()
            .map(|case| case.1.map_or("s_nop 0".to_owned(), |it| it.to_string()))
            .collect();
        let respelled = self.target.assemble(&respelled)?;
        for (((line, ours, theirs), plain), respelled) in
            disputed.into_iter().zip(plain).zip(respelled)
        {
            let confirms = |answer: &Assembled| matches!((&ours, answer), (Ok(ours), Ok(it)) if *ours.encode() == it.bytes);
            if confirms(&plain) {
                self.verdict.agree("lines with plain 16-bit registers assemble to the same bytes");
                continue;
            }
            let case = Case { isa: self.isa, line, ours, theirs, confirmed: confirms(&respelled) };
            if let Some(known) = case.reason() {
                self.verdict.know(known, format!("{}: {line}", self.target));
                continue;
            }
            match (ours, theirs) {
                (Ok(ours), Ok(theirs)) => {
                    self.fail(
                        "assembles otherwise",
                        line,
                        &format!("{}, not {}", hex(&ours.encode()), hex(&theirs.bytes)),
                    );
                }
                (Err(ours), Ok(theirs)) => self.fail(
                    &format!("only we refuse: {}", ours.kind()),
                    line,
                    &format!("{} = {}", hex(&theirs.bytes), theirs.text),
                ),
                (_, Err(reason)) => self.fail(&format!("only LLVM refuses: {reason}"), line, ""),
            }
        }
        Ok(answers)
    }

    pub(super) fn fail(&mut self, kind: &str, line: &str, detail: &str) {
        let group = ["v_", "s_", "image_"]
            .iter()
            .find(|prefix| line.starts_with(*prefix))
            .unwrap_or(&"other");
        self.verdict
            .fail(format!("{kind} ({group})"), format!("{}: {line} ; {detail}", self.target));
    }
}
