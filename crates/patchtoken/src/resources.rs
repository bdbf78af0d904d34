use crate::payload::Payload;
use crate::{Error, Kernel};

/// What a kernel needs to run, gathered from its tokens. They do not tell spills from private arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The size of the register file, such as 128 or 256. It is not the number in use.
    pub grf_count: Option<u32>,
    /// How many work items one hardware thread runs.
    pub simd_width: Option<u32>,
    /// Static shared local memory. `__local` arguments add to it at launch.
    pub slm_bytes: u32,
    /// Scratch space for each hardware thread, in both slots. It holds spills and private arrays.
    pub scratch_bytes: u64,
    /// Private memory in a global buffer, for each hardware thread.
    pub private_bytes: u64,
    /// How many barriers it uses.
    pub barrier_count: Option<u32>,
    /// The only work-group size that it can run with.
    pub required_group_size: Option<[u32; 3]>,
    /// The size of the cross-thread data: the arguments, and those that the driver adds.
    pub argument_bytes: u32,
}

impl Kernel<'_> {
    /// What it needs to run.
    pub fn resources(&self) -> Result<Resources, Error> {
        let mut it = Resources::default();
        let mut is_private_per_lane = false;
        for token in self.tokens() {
            match token?.payload() {
                Payload::ExecutionEnvironment(environment) => {
                    it.grf_count = environment.num_grf_required;
                    it.simd_width = environment.largest_compiled_simd_size;
                    it.barrier_count = environment.has_barriers;
                    let size = [
                        environment.required_work_group_size_x,
                        environment.required_work_group_size_y,
                        environment.required_work_group_size_z,
                    ]
                    .map(Option::unwrap_or_default);
                    it.required_group_size = (size != [0; 3]).then_some(size);
                }
                Payload::LocalSurface(local) => {
                    it.slm_bytes = local.total_inline_local_memory_size.unwrap_or(0);
                }
                Payload::Scratch(scratch) => {
                    it.scratch_bytes += u64::from(scratch.per_thread_scratch_space.unwrap_or(0));
                }
                Payload::PrivateSurface(private) => {
                    it.private_bytes = private.per_thread_private_memory_size.unwrap_or(0).into();
                    is_private_per_lane = private.is_simt_thread.is_some_and(|flag| flag != 0);
                }
                Payload::DataStream(stream) => {
                    it.argument_bytes = stream.data_parameter_stream_size.unwrap_or(0);
                }
                _ => {}
            }
        }
        if is_private_per_lane {
            it.private_bytes *= u64::from(it.simd_width.unwrap_or(1));
        }
        Ok(it)
    }
}
