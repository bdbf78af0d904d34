//! The initial contents of the readonly and global segments.

use alloc::vec::Vec;

use zerocopy::FromZeros;

use crate::limits::{Budget, MAX_CONSTANT_DEPTH, MAX_SEGMENT_DATA};
use crate::{Error, Module, Operand, OperandOffset, Problem, Program, Segment, Symbol};

/// The size of the handle of an image or a sampler.
const HANDLE: usize = 8;

/// What an element counts as against the limit besides its bytes, for it may have none.
const ELEMENT_COST: usize = 32;

impl Program<'_> {
    /// The readonly segment as a dispatch first sees it: every initialiser at its symbol's offset,
    /// those inside kernels and functions included, and zeros elsewhere.
    ///
    /// The handles of images and samplers are zero too: only a runtime can create them.
    ///
    /// # Errors
    ///
    /// If an initialiser is damaged, or the segment is larger than [`MAX_SEGMENT_DATA`].
    pub fn readonly_data(&self) -> Result<Vec<u8>, Error> {
        self.segment_data(Segment::READONLY)
    }

    /// The same as [`readonly_data`](Self::readonly_data), for the global segment.
    pub fn global_data(&self) -> Result<Vec<u8>, Error> {
        self.segment_data(Segment::GLOBAL)
    }

    fn segment_data(&self, segment: Segment) -> Result<Vec<u8>, Error> {
        let module = self.module();
        let routines = self.kernels().iter().chain(self.functions());
        let symbols = (self.storage().symbols().iter())
            .chain(routines.flat_map(|routine| routine.storage().symbols()))
            .filter(|symbol| symbol.segment == segment);
        let end = |symbol: &&Symbol<'_>| symbol.offset.saturating_add(symbol.size);
        let Some(last) = symbols.clone().max_by_key(end) else { return Ok(Vec::new()) };
        let (size, refuse) = (end(&last), |problem| module.code.error(last.directive.0, problem));
        if size > MAX_SEGMENT_DATA {
            return Err(refuse(Problem::over_limit("segment size", size, MAX_SEGMENT_DATA)));
        }
        let mut data = u8::new_vec_zeroed(size as usize)
            .map_err(|_| refuse(gpubin_bytes::ErrorKind::OutOfMemory { size }.into()))?;

        let mut budget = Budget::new(module, "initialisers");
        for symbol in symbols {
            let Some(constant) = symbol.variable.initialiser().present() else { continue };
            let room = &mut data[symbol.offset as usize..][..symbol.size as usize];
            let mut filler = Filler { module, symbol, budget: &mut budget, room, filled: 0 };
            filler.put(constant, 0)?;
            if filler.filled != filler.room.len() {
                return Err(filler.wrong_size());
            }
        }
        Ok(data)
    }
}

/// Writes one variable's initial value.
struct Filler<'f, 'a> {
    module: &'f Module<'a>,
    symbol: &'f Symbol<'a>,
    budget: &'f mut Budget,
    room: &'f mut [u8],
    filled: usize,
}

impl Filler<'_, '_> {
    fn put(&mut self, at: OperandOffset, depth: u64) -> Result<(), Error> {
        let module = self.module;
        let error = |problem| module.operands.error(at.0, problem);
        self.budget.spend(ELEMENT_COST).map_err(error)?;
        match module.operand(at)? {
            Operand::ConstantBytes(constant) => {
                let bytes = module.data(constant.bytes())?;
                self.budget.spend(bytes.len()).map_err(error)?;
                self.take(bytes.len())?.copy_from_slice(bytes);
            }
            Operand::ConstantImage(_) | Operand::ConstantSampler(_) => _ = self.take(HANDLE)?,
            Operand::Align(padding) => {
                let align = padding.align();
                let bytes =
                    align.bytes().ok_or_else(|| error(Problem::invalid("alignment", align.0)));
                self.take(self.filled.next_multiple_of(bytes? as usize) - self.filled)?;
            }
            Operand::ConstantList(_) if depth == MAX_CONSTANT_DEPTH => {
                return Err(error(Problem::TooDeep { limit: MAX_CONSTANT_DEPTH }));
            }
            Operand::ConstantList(list) => {
                for element in module.operand_list(list.elements())?.iter() {
                    self.put(element, depth + 1)?;
                }
            }
            other => return Err(module.operands.wrong_kind(at.0, "a constant", other.kind())),
        }
        Ok(())
    }

    /// The next `len` bytes of the variable.
    fn take(&mut self, len: usize) -> Result<&mut [u8], Error> {
        if len > self.room.len() - self.filled {
            return Err(self.wrong_size());
        }
        self.filled += len;
        Ok(&mut self.room[self.filled - len..self.filled])
    }

    fn wrong_size(&self) -> Error {
        let problem = Problem::InitialiserSize { size: self.symbol.size };
        self.module.code.error(self.symbol.directive.0, problem)
    }
}
