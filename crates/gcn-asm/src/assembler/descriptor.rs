//! `.amdhsa_kernel`: reading the keys of a kernel descriptor.

use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;

use elf_sections::SymbolType;
use gfx_target::Processor;
use hsaco::write::{RelocationKind, Visibility};

use super::Target;
use super::data::Field;
use super::diagnostic::{Fault, Result, did_you_mean};
use super::line::{Line, Lines};
use super::operation::Operator;
use super::run::{Flow, Run};
use super::source::Site;
use super::symbols::{Meaning, Node, Position, Value};
use crate::descriptor::{ENTRY_OFFSET, KEYS, Key, SIZE, pack};

/// A descriptor whose values are worked out at the end.
pub(super) struct Descriptor {
    position: Position,
    pub(super) site: Site,
    given: Vec<(&'static Key, Value, Range<usize>)>,
}

impl Run<'_, '_> {
    pub(super) fn kernel(
        &mut self,
        line: &mut Line,
        span: Range<usize>,
        lines: &mut Lines,
    ) -> Result {
        let processor = self.target(&span)?.isa.processor();
        let mut descriptor = Descriptor {
            position: self.sections.position(),
            site: self.frames.keep(span.clone()),
            given: Vec::new(),
        };
        loop {
            let unclosed = || Fault::new(span.clone(), "this has no `.end_amdhsa_kernel`");
            let line = lines.next().ok_or_else(unclosed)?;
            if line.word() == ".end_amdhsa_kernel" {
                break;
            } else if !line.is_done()
                && line.peek(0) != b'#'
                && self.flow != Flow::End
                && let Err(fault) = self.key(line, processor, &mut descriptor)
            {
                self.report(self.frames.current, fault);
            }
        }
        let name = line.name()?;
        let code = self.symbols.refer(name);
        let (binding, visibility) =
            (self.symbols.all[code].binding, self.symbols.all[code].visibility);
        if visibility == Visibility::Default {
            self.symbols.all[code].visibility = Visibility::Protected;
        }
        let own_name = format!("{name}.kd");
        self.define(&own_name, Meaning::Label(descriptor.position), span.clone())?;
        let own = self.symbols.named(&own_name);
        (own.binding, own.visibility, own.kind) = (binding, visibility, SymbolType::OBJECT);
        own.size = Some((Value::Known(SIZE as i64), descriptor.site.clone()));

        let entry = self.symbols.late(Node::Symbol(code, Some(RelocationKind::Rel64)));
        let entry = self.symbols.combine(Operator::Add, entry, Value::Known(ENTRY_OFFSET as i64));
        self.defer(Field::Data(8), ENTRY_OFFSET, entry, span.clone())?;
        self.descriptors.push(descriptor);
        self.sections.append(&[0; SIZE], &span)
    }

    fn key(&mut self, mut line: Line, processor: Processor, descriptor: &mut Descriptor) -> Result {
        let (start, word) = (line.at, line.take_word());
        let refuse = |message| Fault::new(start..start + word.len(), message);
        let name = word.strip_prefix(".amdhsa_").unwrap_or("");
        let Some(key) = KEYS.iter().find(|key| key.name == name && (key.is_on)(processor)) else {
            return Err(match KEYS.iter().any(|key| key.name == name) {
                true => refuse(format!("{processor} has no `{word}`")),
                false => {
                    let names: Vec<_> =
                        KEYS.iter().map(|key| format!(".amdhsa_{}", key.name)).collect();
                    refuse("expected a key of the descriptor, or `.end_amdhsa_kernel`".into())
                        .help(did_you_mean(word, names.iter().map(|it| &**it)))
                }
            });
        };
        if descriptor.given.iter().any(|given| given.0.name == name) {
            return Err(refuse(format!("`{word}` is given twice")));
        }
        let start = line.at;
        descriptor.given.push((key, self.expression(&mut line)?, line.since(start)));
        line.finish()
    }

    pub(super) fn write_descriptor(&mut self, descriptor: &Descriptor, target: Target) -> Result {
        let mut values = Vec::with_capacity(descriptor.given.len());
        for (Key { name, width, .. }, value, span) in &descriptor.given {
            let value = self
                .symbols
                .number(*value)
                .map_err(|why| self.symbols.explain(why, span.clone()))?;
            let most = (1 << width) - 1;
            if !(0..=most).contains(&value) {
                return Err(Fault::new(
                    span.clone(),
                    format!("`.amdhsa_{name}` must be from 0 to {most}"),
                ));
            }
            values.push((*name, value));
        }
        let bytes = pack(target.isa, target.xnack, &values).map_err(|(name, message)| {
            let given = descriptor.given.iter().find(|it| it.0.name == name);
            Fault::new(given.map_or(&descriptor.site.span, |it| &it.2).clone(), message)
        })?;
        let (section, offset) = descriptor.position;
        self.sections.all[section].data[offset as usize..][..SIZE].copy_from_slice(&bytes);
        Ok(())
    }
}
