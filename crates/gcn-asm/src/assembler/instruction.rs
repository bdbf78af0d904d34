//! An instruction in a program: symbols in its operands, and advice when it is wrong.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use gfx_target::Processor;

use super::data::Field;
use super::diagnostic::{Fault, Result, did_you_mean};
use super::line::Line;
use super::run::Run;
use super::symbols::Value;
use crate::{Error, ErrorKind, Evaluated, Evaluator, FixupKind, Isa, Register, RegisterFile};

struct Operands<'r, 's, 'o> {
    run: &'r mut Run<'s, 'o>,
    line: Line<'r>,
    /// The expressions that have no value yet, each with where it starts.
    late: Vec<(usize, Value)>,
    fault: Option<Fault>,
}

impl Evaluator for Operands<'_, '_, '_> {
    fn evaluate(&mut self, text: &str, in_bars: bool) -> core::result::Result<Evaluated, Error> {
        let mut line = self.line;
        line.at += line.rest().len() - text.len();
        let start = line.at;
        let value =
            if in_bars { self.run.primary(&mut line, 0) } else { self.run.expression(&mut line) };
        let value = value.map_err(|fault| {
            self.fault = Some(fault);
            Error::new(ErrorKind::Expression, 0..0)
        })?;
        let constant = self.run.symbols.constant(value);
        if constant.is_none() {
            self.late.push((start, value));
        }
        Ok(Evaluated { value: constant, length: line.since(start).len() })
    }

    fn saw_register(&mut self, register: Register) {
        let next_free = match register.file {
            RegisterFile::Vector => &mut self.run.symbols.next_free[0],
            RegisterFile::Scalar => &mut self.run.symbols.next_free[1],
            _ => return,
        };
        *next_free = (*next_free).max(i64::from(register.first) + i64::from(register.count));
    }
}

impl Run<'_, '_> {
    /// `name` is where the mnemonic is.
    pub(super) fn instruction(&mut self, line: Line, name: Range<usize>) -> Result {
        let isa = self.target(&name)?.isa;
        let mut operands = Operands { run: self, line, late: Vec::new(), fault: None };
        let parsed = isa.parse_with(line.rest(), &mut operands);
        let Operands { late, fault, .. } = operands;
        let in_line = |span: Range<usize>| line.at + span.start..line.at + span.end;
        let late_in =
            |span: &Range<usize>| late.iter().find(|it| span.contains(&it.0)).map(|it| it.1);
        let parsed = parsed.map_err(|error| {
            let span = in_line(error.span());
            match (error.kind(), fault, late_in(&span).map(|value| self.symbols.number(value))) {
                (ErrorKind::Expression, Some(fault), _) => fault,
                (.., Some(Err(why @ super::symbols::Unknown::Undefined(_)))) => {
                    self.symbols.explain(why, span)
                }
                (kind, ..) => {
                    self.advise(isa, kind, line.rest().get(error.span()).unwrap_or(""), span)
                }
            }
        })?;
        if let Some(fixup) = parsed.fixup {
            let field = match fixup.kind {
                FixupKind::Branch => Field::Branch,
                FixupKind::Literal32 => Field::Literal(4),
                FixupKind::Literal64 => Field::Literal(8),
            };
            let span = in_line(fixup.span);
            let [(_, value)] = &late[..] else {
                return Err(Fault::new(span, "only one operand can wait for a symbol"));
            };
            self.defer(field, fixup.offset, *value, span)?;
        }
        self.note_code();
        self.sections.append(&parsed.instruction.encode(), &name)
    }

    #[cold]
    fn advise(&self, isa: Isa, kind: ErrorKind, culprit: &str, span: Range<usize>) -> Fault {
        match kind {
            ErrorKind::UnknownMnemonic => {
                let mut names: Vec<&str> = isa.mnemonics().collect();
                names.extend(self.macros.keys().map(|it| &**it));
                Fault::new(span, format!("unknown instruction `{culprit}`"))
                    .help(did_you_mean(culprit, names))
            }
            ErrorKind::Unsupported => {
                let other_wave = isa.with_wave64(!isa.is_wave64());
                let help = match other_wave.has_mnemonic(culprit) && !isa.has_mnemonic(culprit) {
                    true => Some(format!("{other_wave:?} does")),
                    false => owners(culprit),
                };
                Fault::new(span, format!("{} has no `{culprit}`", isa.processor())).help(help)
            }
            _ => Fault::new(span, format!("{kind}")),
        }
    }
}

/// Names the processors that have an instruction, with runs of them shortened.
fn owners(mnemonic: &str) -> Option<String> {
    let mut all: Vec<_> = Processor::all().filter(|it| !it.is_generic()).collect();
    all.sort_by_key(|it| (it.version().major, it.version().minor, it.version().stepping));
    let has = |it: &Processor| Isa::new(*it).is_some_and(|isa| isa.has_mnemonic(mnemonic));
    let runs = all.chunk_by(|one, other| has(one) == has(other)).filter(|run| has(&run[0]));
    let names: Vec<_> = runs
        .flat_map(|run| match run {
            [first, _, .., last] => alloc::vec![format!("{first} to {last}")],
            _ => run.iter().map(|it| format!("{it}")).collect(),
        })
        .collect();
    (!names.is_empty()).then(|| format!("these have it: {}", names.join(", ")))
}
