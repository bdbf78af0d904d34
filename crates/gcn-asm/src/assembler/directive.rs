//! Which directive does what, and those about symbols and the target.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::{String, ToString};
use core::ops::Range;

use elf_sections::{Binding, SectionFlags, SymbolType};
use gfx_target::TargetId;
use hsaco::write::{self, Section, Visibility};

use super::Target;
use super::diagnostic::{Fault, Result, did_you_mean};
use super::line::{Line, Lines};
use super::run::{Flow, Run};
use super::section_directive::type_word;
use super::sections::implied;
use super::symbols::{Meaning, Symbol, Value};

pub(super) fn lowercase(word: &str) -> Cow<'_, str> {
    match word.bytes().any(|byte| byte.is_ascii_uppercase()) {
        true => word.to_ascii_lowercase().into(),
        false => word.into(),
    }
}

/// Writes the match and the list of its names from one text.
macro_rules! directives {
    ($name:expr, $unknown:expr, { $($($spelling:literal)|+ => $action:expr,)* }) => {
        match $name {
            $($($spelling)|+ => $action,)*
            _ => $unknown(&[$($($spelling),+),*]),
        }
    };
}

impl Run<'_, '_> {
    pub(super) fn directive(
        &mut self,
        word: &str,
        line: &mut Line,
        span: Range<usize>,
        lines: &mut Lines,
    ) -> Result {
        let name = &*lowercase(word);
        let refuse = |message: &str| Fault::new(span.clone(), message);
        if name.starts_with(".cfi_") {
            return self.call_frame(name, line, span);
        }
        directives!(name, |names: &[&str]| Err(self.unknown_directive(word, names, span.clone())), {
            ".byte" => self.integers(line, 1),
            ".short" | ".2byte" | ".value" => self.integers(line, 2),
            ".long" | ".4byte" | ".int" => self.integers(line, 4),
            ".quad" | ".8byte" => self.integers(line, 8),
            ".float" | ".single" | ".double" => self.floats(line, name == ".double"),
            ".uleb128" | ".sleb128" => self.leb128s(line, name == ".sleb128", &span),
            ".ascii" => self.strings(line, &[], &span),
            ".asciz" | ".string" => self.strings(line, &[0], &span),
            ".zero" | ".skip" | ".space" => self.skip(line, &span),
            ".fill" => self.fill(line, &span),
            ".org" => self.org(line, &span),
            ".incbin" => self.incbin(line, &span),
            ".align" | ".balign" | ".p2align" => self.align(line, name == ".p2align", 1, &span),
            ".balignw" | ".p2alignw" => self.align(line, name == ".p2alignw", 2, &span),
            ".balignl" | ".p2alignl" => self.align(line, name == ".p2alignl", 4, &span),

            ".text" | ".data" | ".rodata" | ".bss" => self.sections.index(implied(name), None, &span).map(|it| self.sections.switch(it)),
            ".section" => self.section(line, &span),
            ".pushsection" => { self.sections.push(); self.section(line, &span) },
            ".popsection" => self.sections.pop().ok_or_else(|| refuse("this follows no `.pushsection`")),
            ".previous" => { self.sections.go_back(); Ok(()) },

            ".set" | ".equ" | ".equiv" => self.set(line, name != ".equiv"),
            ".globl" | ".global" => self.mark(line, |it| it.binding = Some(Binding::GLOBAL)),
            ".extern" => self.mark(line, |it| it.is_import = true),
            ".weak" => self.mark(line, |it| it.binding = Some(Binding::WEAK)),
            ".local" => self.mark(line, |it| it.binding = Some(Binding::LOCAL)),
            ".hidden" => self.mark(line, |it| it.visibility = Visibility::Hidden),
            ".internal" => self.mark(line, |it| it.visibility = Visibility::Internal),
            ".protected" => self.mark(line, |it| it.visibility = Visibility::Protected),
            ".type" => self.symbol_type(line),
            ".size" => self.symbol_size(line),
            ".comm" | ".lcomm" | ".amdgpu_lds" => self.allocate(name, line),

            ".macro" => self.define_macro(line, span, lines),
            ".purgem" => self.macros.remove(line.name()?).map(drop).ok_or_else(|| refuse("no macro has this name")),
            ".rept" | ".rep" | ".irp" | ".irpc" => self.repeat(name, line, span, lines),
            ".altmacro" | ".noaltmacro" => { self.is_altmacro = name == ".altmacro"; Ok(()) },
            ".exitm" => self.frames.is_in_expansion().then(|| self.flow = Flow::Exit).ok_or_else(|| refuse("this is in no macro")),
            ".endm" | ".endmacro" | ".endr" | ".end_amdhsa_kernel" | ".end_amdgpu_metadata" => Err(refuse("this closes nothing")),
            ".include" => self.include(line, span),
            ".end" => { self.flow = Flow::End; Ok(()) },
            ".error" | ".err" => Err(refuse(&message(line, name)?)),
            ".warning" | ".print" => message(line, name).map(|message| self.warn(span, message)),

            ".amdgcn_target" => self.amdgcn_target(line),
            ".amdhsa_code_object_version" => self.within(line, 4..=6).map(|it| self.version = it as u8),
            ".amdhsa_kernel" => self.kernel(line, span, lines),
            ".amdgpu_metadata" => self.metadata(span, lines),
            ".ident" => self.ident(line, &span),
            ".file" => self.source_file(line),
            ".loc" => self.location(line),
            // These only let a linker fold identical functions.
            ".addrsig" => Ok(()),
            ".addrsig_sym" => line.name().map(drop),
        })
    }

    fn unknown_directive(&self, word: &str, names: &[&str], span: Range<usize>) -> Fault {
        let help = match word.starts_with(".hsa_code_object")
            || word.starts_with(".amd_")
            || word == ".amdgpu_hsa_kernel"
        {
            true => Some(
                "code object version 2 is not written: use `.amdhsa_kernel` and `.amdgpu_metadata`"
                    .into(),
            ),
            false => {
                did_you_mean(word, names.iter().copied().chain(self.macros.keys().map(|it| &**it)))
            }
        };
        Fault::new(span, format!("unknown directive `{word}`")).help(help)
    }

    pub(super) fn label(&mut self, name: &str, span: Range<usize>) -> Result {
        let position = self.sections.position();
        if !name.starts_with(|first: char| first.is_ascii_digit()) {
            return self.define(name, Meaning::Label(position), span);
        }
        let number = name
            .parse()
            .map_err(|_| Fault::new(span, "a label that starts with a digit must be a number"))?;
        self.symbols.define_numbered(number, position);
        Ok(())
    }

    pub(super) fn define(&mut self, name: &str, meaning: Meaning, span: Range<usize>) -> Result {
        self.symbols.define(name, meaning).then_some(()).ok_or_else(|| defined_twice(name, span))
    }

    fn set(&mut self, line: &mut Line, may_change: bool) -> Result {
        let start = line.at;
        let (name, span) = (line.name()?, line.since(start));
        if !may_change && self.symbols.is_defined(name) {
            return Err(defined_twice(name, span));
        }
        line.expect(b',')?;
        self.assign(name, span, line)
    }

    pub(super) fn assign(&mut self, name: &str, span: Range<usize>, line: &mut Line) -> Result {
        if name == "." {
            return self.org(line, &span).and_then(|()| line.finish());
        } else if name.starts_with(|first: char| first.is_ascii_digit()) {
            return Err(Fault::new(span, "this cannot be given a value"));
        }
        let value = self.expression(line)?;
        line.finish()?;
        self.symbols.assign(name, value).then_some(()).ok_or_else(|| defined_twice(name, span))
    }

    fn mark(&mut self, line: &mut Line, mark: fn(&mut Symbol)) -> Result {
        self.each(line, |run, line| line.name().map(|name| mark(run.symbols.named(name))))
    }

    fn symbol_type(&mut self, line: &mut Line) -> Result {
        let name = line.name()?;
        line.eat(b',');
        let before = *line;
        self.symbols.named(name).kind = match type_word(line)? {
            "function" | "STT_FUNC" => SymbolType::FUNC,
            "object" | "STT_OBJECT" => SymbolType::OBJECT,
            "notype" | "STT_NOTYPE" => SymbolType::NOTYPE,
            _ => return Err(before.expected("`@function`, `@object` or `@notype`")),
        };
        Ok(())
    }

    fn symbol_size(&mut self, line: &mut Line) -> Result {
        let name = line.name()?;
        line.expect(b',')?;
        let start = line.at;
        let size = self.expression(line)?;
        self.symbols.named(name).size = Some((size, self.frames.keep(line.since(start))));
        Ok(())
    }

    /// `name, size[, alignment]`: room in `.bss`, or in the local data share.
    fn allocate(&mut self, directive: &str, line: &mut Line) -> Result {
        let start = line.at;
        let (name, span) = (line.name()?, line.since(start));
        line.expect(b',')?;
        let size = self.within(line, 0..=i64::from(u32::MAX))?;
        let alignment = line.eat(b',').then(|| self.alignment(line)).transpose()?;
        let meaning = match directive {
            ".amdgpu_lds" => Meaning::Lds(alignment.unwrap_or(4)),
            _ => self.sections.aside(implied(".bss"), &span, |sections| {
                let missing = sections.align(alignment.unwrap_or(1), &span)?;
                let (section, offset) = sections.position();
                sections.repeat(&[0], missing + size as u64, &span)?;
                Ok(Meaning::Label((section, offset + missing)))
            })?,
        };
        self.define(name, meaning, span.clone())?;
        let symbol = self.symbols.named(name);
        (symbol.kind, symbol.size) =
            (SymbolType::OBJECT, Some((Value::Known(size), self.frames.keep(span))));
        symbol.binding.get_or_insert(if directive == ".lcomm" {
            Binding::LOCAL
        } else {
            Binding::GLOBAL
        });
        Ok(())
    }

    fn amdgcn_target(&mut self, line: &mut Line) -> Result {
        let start = line.at;
        let (triple, span) = (line.string()?, line.since(start));
        let id = str::from_utf8(&triple).ok().and_then(|it| it.strip_prefix("amdgcn-amd-amdhsa-"));
        let id = id.and_then(|it| TargetId::parse(it.split_once('-')?.1).ok());
        let Some((id, new)) = id.zip(id.and_then(Target::new)) else {
            return Err(Fault::new(
                span,
                "expected a known target, such as \"amdgcn-amd-amdhsa--gfx90a:xnack-\"",
            )
            .fatal());
        };
        if let Some(old) = self.target {
            let has_no_features = (old.xnack, old.sramecc) == (None, None);
            let agrees = has_no_features || (old.xnack, old.sramecc) == (new.xnack, new.sramecc);
            if old.isa.processor() != new.isa.processor() || !agrees {
                let mut chosen = TargetId::from(old.isa.processor());
                (chosen.xnack, chosen.sramecc) = (old.xnack, old.sramecc);
                return Err(Fault::new(
                    span,
                    format!("the source is for {id}, but the target is {chosen}"),
                )
                .fatal());
            }
        }
        self.set_target(new);
        Ok(())
    }

    fn ident(&mut self, line: &mut Line, span: &Range<usize>) -> Result {
        let text = line.string()?;
        let flags = SectionFlags::MERGE | SectionFlags::STRINGS;
        self.sections.aside(
            Section { flags, entry_size: 1, ..implied(".comment") },
            span,
            |sections| {
                let start: &[u8] = if sections.position().1 == 0 { &[0] } else { &[] };
                sections.append(&[start, &text, &[0]].concat(), span)
            },
        )
    }

    fn metadata(&mut self, span: Range<usize>, lines: &mut Lines) -> Result {
        // Comments become spaces, so that an offset in the YAML is one in the source.
        let (start, mut yaml) = (lines.at, String::new());
        loop {
            let unclosed = || Fault::new(span.clone(), "this has no `.end_amdgpu_metadata`");
            let (from, mut line) = (lines.at, lines.next().ok_or_else(unclosed)?);
            if line.word() == ".end_amdgpu_metadata" {
                break;
            }
            let first = line.at;
            let end = first + line.take_until(None).len();
            yaml.push_str(if end > first { lines.text(from..end) } else { "" });
            yaml.extend(core::iter::repeat_n(' ', lines.at - 1 - start - yaml.len()).chain(['\n']));
        }
        let note = write::metadata_note(&yaml).map_err(|error| {
            Fault::new(start + error.offset..start + error.offset + 1, error.message)
        })?;
        self.sections.aside(
            Section { flags: SectionFlags::ALLOC, ..implied(".note") },
            &span,
            |sections| {
                let missing = sections.align(4, &span)?;
                sections.repeat(&[0], missing, &span)?;
                sections.append(&note, &span)
            },
        )
    }
}

fn defined_twice(name: &str, span: Range<usize>) -> Fault {
    Fault::new(span, format!("`{name}` is already defined"))
}

fn message(line: &mut Line, directive: &str) -> Result<String> {
    match line.is_done() {
        true => Ok(format!("the source reached `{directive}`")),
        false => Ok(String::from_utf8_lossy(&line.string()?).to_string()),
    }
}
