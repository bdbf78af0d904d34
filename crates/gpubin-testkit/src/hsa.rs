//! BRIG: what its property test and fuzz target share, and modules that no assembler would write.

use brig::{Item, Kind, Module, Program, Routine, Segment};

/// Reads, loads and prints `bytes` in every way, and checks what must hold for any module.
pub fn exercise(bytes: &[u8]) {
    let Ok(module) = Module::open(bytes) else { return };
    module.sections().take(64).for_each(drop);
    module.operands().for_each(drop);
    for entry in module.entries().flatten() {
        assert_eq!(module.entry(entry.offset()).unwrap().bytes(), entry.bytes());
    }

    let mut text = String::new();
    let is_printed = module.write_hsail(&mut text).is_ok();
    assert!(text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t' | b'\n')));

    let Ok(program) = Program::load(module) else { return };
    let _ = (program.readonly_data(), program.global_data());
    for routine in program.kernels().iter().chain(program.functions()).take(16) {
        check_routine(routine);
        if is_printed {
            let mut own = String::new();
            routine.executable().write_hsail(&mut own).unwrap();
            assert!(text.contains(&own));
        }
    }
}

fn check_routine(routine: &Routine<'_>) {
    let _ = (routine.registers(), routine.inputs(), routine.outputs());
    let is_instruction = |entry: &brig::Entry<'_>| matches!(entry.item(), Item::Instruction(_));
    let count = routine.executable().body().flatten().filter(is_instruction).count();
    assert_eq!(routine.instructions().len(), count);
    for label in routine.labels() {
        assert_eq!(routine.label_at(label.directive), Some(label));
        assert!(label.instruction <= count);
    }
    let storage = routine.storage();
    for symbol in storage.symbols() {
        assert_eq!(storage.at(symbol.directive).unwrap().offset, symbol.offset);
        if matches!(symbol.segment, Segment::KERNARG | Segment::GROUP | Segment::PRIVATE) {
            assert_eq!(symbol.offset % symbol.align, 0);
            assert!(symbol.offset >= storage.outer().unwrap().size(symbol.segment));
            assert!(symbol.offset + symbol.size <= storage.size(symbol.segment));
        }
    }
}

/// Writes a module entry by entry, and checks nothing. Fields are given as 32-bit words, and each
/// method returns the offset of what it added.
#[derive(Clone, Debug)]
pub struct Builder {
    data: Vec<u8>,
    code: Vec<u8>,
    operands: Vec<u8>,
}

/// A module of the large model that has only its `module` directive.
impl Default for Builder {
    fn default() -> Self {
        let [data, code, operands] = ["hsa_data", "hsa_code", "hsa_operand"].map(|name| {
            let mut name_field = name.as_bytes().to_vec();
            name_field.resize(16, 0);
            [words(&[0, 0, 32, name.len() as u32]), name_field].concat()
        });
        let mut builder = Self { data, code, operands };
        let name = builder.data(b"&m");
        builder.code(Kind::MODULE, &[name, 1, 0, 0x01_01_01]);
        builder
    }
}

impl Builder {
    /// Adds a string or the bytes of a constant.
    pub fn data(&mut self, bytes: &[u8]) -> u32 {
        let at = self.data.len();
        self.data.extend((bytes.len() as u32).to_le_bytes().iter().chain(bytes));
        self.data.resize(self.data.len().next_multiple_of(4), 0);
        at as u32
    }

    /// Adds a list of offsets.
    pub fn list(&mut self, offsets: &[u32]) -> u32 {
        self.data(&words(offsets))
    }

    /// Adds a directive or an instruction.
    pub fn code(&mut self, kind: Kind, fields: &[u32]) -> u32 {
        entry(&mut self.code, kind, fields)
    }

    /// Adds an operand.
    pub fn operand(&mut self, kind: Kind, fields: &[u32]) -> u32 {
        entry(&mut self.operands, kind, fields)
    }

    /// Where the next operand will be.
    pub fn next_operand(&self) -> u32 {
        self.operands.len() as u32
    }

    /// Adds the definition of a variable, which is an array if it has a `length`.
    pub fn variable(
        &mut self,
        name: &str,
        (segment, element, length): (Segment, brig::Type, Option<u64>),
        initialiser: u32,
    ) -> u32 {
        let ty = u32::from(element.0) | if length.is_some() { 0x80 } else { 0 };
        let (name, dim) = (self.data(name.as_bytes()), length.unwrap_or(0));
        let typed = ty | u32::from(segment.0) << 16;
        self.code(Kind::VARIABLE, &[name, initialiser, typed, dim as u32, (dim >> 32) as u32, 1])
    }

    /// Adds the definition of a kernel or function with no arguments, whose entries `body` adds.
    pub fn executable(&mut self, kind: Kind, name: &str, body: impl FnOnce(&mut Self)) -> u32 {
        let name = self.data(name.as_bytes());
        let at = self.code(kind, &[name, 0, 0, 0, 0, 1]);
        let start = self.code.len() as u32;
        body(self);
        let links = words(&[start, start, self.code.len() as u32]);
        self.code[at as usize + 12..][..links.len()].copy_from_slice(&links);
        at
    }

    /// The module's bytes.
    pub fn finish(&self) -> Vec<u8> {
        const INDEX: usize = size_of::<brig::raw::ModuleHeader>();
        let mut file = vec![0; INDEX + 3 * 8];
        let set = |file: &mut [u8], at: usize, value: usize| {
            file[at..at + 8].copy_from_slice(&(value as u64).to_le_bytes());
        };
        for (index, section) in [&self.data, &self.code, &self.operands].into_iter().enumerate() {
            let start = file.len();
            file.extend(section);
            file.resize(file.len().next_multiple_of(16), 0);
            set(&mut file, start, section.len());
            set(&mut file, INDEX + 8 * index, start);
        }
        let size = file.len();
        file[..8].copy_from_slice(&brig::MAGIC);
        for (at, value) in [(8, 1), (16, size), (92, 3), (96, INDEX)] {
            set(&mut file, at, value);
        }
        file
    }
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn entry(section: &mut Vec<u8>, kind: Kind, fields: &[u32]) -> u32 {
    let at = section.len() as u32;
    section.extend(words(&[u32::from(kind.0) << 16 | (4 + 4 * fields.len() as u32)]));
    section.extend(words(fields));
    at
}
