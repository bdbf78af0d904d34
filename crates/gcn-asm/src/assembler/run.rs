//! One run of the assembler: its state, and the loop over statements.

use alloc::borrow::Cow;
use alloc::format;
use alloc::rc::Rc;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashMap;

use super::conditional::Condition;
use super::data::Fixup;
use super::debug::Debug;
use super::descriptor::Descriptor;
use super::diagnostic::{Diagnostic, Fault, Result, Severity};
use super::expansion::{COST_OF_FILE, COST_OF_LINE, COST_OF_STATEMENT, Expansion};
use super::line::{Line, Lines};
use super::sections::Sections;
use super::source::{self, Frame, Frames, Origin, Site, Text};
use super::symbols::Symbols;
use super::template::Macro;
use super::{AssembleError, Assembler, Built, Included, Options, Target};
use crate::limits::MAX_DIAGNOSTICS;

/// What to read after a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    /// What follows the innermost macro or repetition.
    Exit,
    /// Nothing.
    End,
}

/// `'s` is the life of the source, and `'o` that of the options.
pub(super) struct Run<'s, 'o> {
    pub(super) options: Options<'o>,
    pub(super) wave64: bool,
    pub(super) target: Option<Target>,
    pub(super) version: u8,
    pub(super) frames: Frames<'s>,
    pub(super) symbols: Symbols,
    pub(super) sections: Sections,
    pub(super) fixups: Vec<Fixup>,
    pub(super) descriptors: Vec<Descriptor>,
    pub(super) conditions: Vec<Condition>,
    pub(super) macros: HashMap<String, Rc<Macro>>,
    pub(super) is_altmacro: bool,
    /// How many macros have been expanded, and how many are open.
    pub(super) expansions: usize,
    pub(super) open_macros: usize,
    pub(super) debug: Debug,
    pub(super) flow: Flow,
    pub(super) diagnostics: Vec<Diagnostic>,
    pub(super) errors: usize,
    has_statements: bool,
    pub(super) expansion: Expansion,
}

impl<'s, 'o> Run<'s, 'o> {
    pub(super) fn new(assembler: Assembler, options: Options<'o>) -> Self {
        let mut run = Self {
            symbols: Symbols::new(options.symbols),
            options,
            wave64: assembler.wave64,
            target: None,
            version: 6,
            frames: Frames::default(),
            sections: Sections::new(),
            fixups: Vec::new(),
            descriptors: Vec::new(),
            conditions: Vec::new(),
            macros: HashMap::new(),
            is_altmacro: false,
            expansions: 0,
            open_macros: 0,
            debug: Debug::default(),
            flow: Flow::Next,
            diagnostics: Vec::new(),
            errors: 0,
            has_statements: false,
            expansion: Expansion::default(),
        };
        assembler.target.into_iter().for_each(|target| run.set_target(target));
        run
    }

    pub(super) fn set_target(&mut self, target: Target) {
        self.symbols.processor = Some(target.isa.processor());
        self.target = Some(Target { isa: target.isa.with_wave64(self.wave64), ..target });
    }

    #[inline]
    pub(super) fn target(&self, span: &Range<usize>) -> Result<Target> {
        self.target.ok_or_else(|| {
            let help = "name one, or begin the source with `.amdgcn_target`";
            Fault::new(span.clone(), "the target is not known").help(Some(help.into())).fatal()
        })
    }

    pub(super) fn program(mut self, source: &'s str) -> core::result::Result<Built, AssembleError> {
        self.file(self.options.name.to_string(), source.into(), None);
        if let Some(open) = self.conditions.pop().filter(|_| self.flow != Flow::End) {
            self.error_at(&open.site, "this has no `.endif`");
        }
        if self.errors == 0 && !self.has_statements {
            return Err(AssembleError::Empty);
        }
        let bytes = if self.errors == 0 { self.finish() } else { Vec::new() };
        match self.errors {
            0 if bytes.is_empty() => Err(AssembleError::Empty),
            0 => Ok(Built { bytes, warnings: self.diagnostics }),
            _ => Err(AssembleError::Source(self.diagnostics)),
        }
    }

    fn file(&mut self, name: String, text: Cow<'s, str>, opener: Option<(Site, &'static str)>) {
        let blanked = source::blank_block_comments(&text);
        let (text, fault) = match blanked {
            Ok(blanked) => (Text::from(blanked.map_or(text, Cow::Owned)), None),
            Err(fault) => (Text::from(text), Some(fault)),
        };
        let start = text.len() - text.trim_start_matches('\u{feff}').len();
        let is_root = opener.is_none();
        let outer = self.frames.enter(Frame::new(text.clone(), Origin::File(name), opener));
        if is_root {
            self.frames.keep(0..0);
        }
        match fault {
            Some(fault) => self.report(self.frames.current, fault),
            None => self.statements(Lines::new(&text, start..text.len())),
        }
        self.frames.leave(outer);
    }

    /// Reads the file that a directive names.
    pub(super) fn fetch(&mut self, line: &mut Line) -> Result<Included> {
        let start = line.at;
        let name = line.string()?;
        let (name, span) = (String::from_utf8_lossy(&name), line.since(start));
        let from = self.frames.file_name(self.frames.current);
        let file = match &mut self.options.include {
            Some(include) => include(&name, from),
            None => Err("the assembler was given no way to read files".into()),
        };
        let file = file.map_err(|why| {
            Fault::new(span.clone(), format!("cannot read `{name}`: {why}")).fatal()
        })?;
        self.charge(file.bytes.len() + COST_OF_FILE, &span)?;
        Ok(file)
    }

    pub(super) fn include(&mut self, line: &mut Line, span: Range<usize>) -> Result {
        let Included { name, bytes } = self.fetch(line)?;
        line.finish()?;
        let opener = (self.frames.here(span.clone()), "included here");
        let text = String::from_utf8_lossy(&bytes).into_owned();
        self.nested(&span, |run| run.file(name, text.into(), Some(opener)))
    }

    /// Reads lines of the current frame.
    pub(super) fn statements(&mut self, mut lines: Lines) {
        while self.flow == Flow::Next
            && let Some(line) = lines.next()
        {
            if let Err(fault) = self.statement(line, &mut lines) {
                self.report(self.frames.current, fault);
            }
        }
    }

    /// `lines` are those after it, for a statement that has a body.
    fn statement<'t>(&mut self, mut line: Line<'t>, lines: &mut Lines<'t>) -> Result {
        loop {
            let is_blank = line.is_done() || line.peek(0) == b'#';
            let cost =
                if is_blank || self.is_skipping() { COST_OF_LINE } else { COST_OF_STATEMENT };
            self.charge_step(cost, &(line.at..line.at))?;
            if is_blank {
                return Ok(());
            }
            let whole = line;
            let word = if line.peek(0) == b'"' && !self.is_skipping() {
                line.name()?
            } else {
                line.take_word()
            };
            let span = line.since(whole.at);
            if word.starts_with('.') && self.conditional(word, &mut line, &span)? {
                return Ok(());
            }
            if self.is_skipping() {
                return Ok(());
            }
            self.has_statements = true;
            if word.is_empty() {
                return Err(whole.expected("an instruction, a directive or a label"));
            } else if line.peek(0) == b':' && line.peek(1) != b':' {
                line.advance(1);
                self.label(word, span)?;
            } else if line.peek(0) == b'=' && line.peek(1) != b'=' {
                line.advance(1);
                return self.assign(word, span, &mut line);
            } else if let Some(found) = self.macros.get(word) {
                return self.call(&found.clone(), line, span);
            } else if word.starts_with('.') {
                self.directive(word, &mut line, span, lines)?;
                return line.finish();
            } else {
                return self.instruction(whole, span);
            }
        }
    }

    pub(super) fn report(&mut self, frame: usize, Fault(cause): Fault) {
        self.errors += 1;
        if self.errors <= MAX_DIAGNOSTICS {
            let locations = self.frames.locations(&Site { frame, span: cause.span });
            let (message, help) = (cause.message, cause.help);
            self.diagnostics.push(Diagnostic {
                severity: Severity::Error,
                message,
                help,
                locations,
            });
        }
        if cause.is_fatal || self.errors >= MAX_DIAGNOSTICS {
            self.flow = Flow::End;
        }
    }

    pub(super) fn has_enough_errors(&self) -> bool {
        self.errors >= MAX_DIAGNOSTICS
    }

    pub(super) fn error_at(&mut self, site: &Site, message: impl Into<String>) {
        self.report(site.frame, Fault::new(site.span.clone(), message));
    }

    pub(super) fn warn(&mut self, span: Range<usize>, message: String) {
        if self.diagnostics.len() < MAX_DIAGNOSTICS {
            let locations = self.frames.locations(&self.frames.here(span));
            self.diagnostics.push(Diagnostic {
                severity: Severity::Warning,
                message,
                help: None,
                locations,
            });
        }
    }
}
