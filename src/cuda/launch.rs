//! One assignment as one launch.

use alloc::{sync::Arc, vec::Vec};

use cudarc::driver::{CudaSlice, CudaStream, DevicePtrMut, result};

use super::{
    buffer::MemoryMut,
    compile,
    driver::{Doing, Failure},
    formula::{Divisor, Formula, Word},
    kernel::{Addresses, Signature, parameters},
    plan::{Operand, Plan, THREADS},
};
use crate::{Error, Result, error::error};

/// The most bytes that a kernel's arguments can have, since CUDA 12.1.
const PARAMETER_BYTES: usize = 32_764;

/// An assignment whose shapes have been checked.
pub(super) struct Job<'a> {
    pub target: &'a mut dyn MemoryMut,
    pub output: &'static str,
    pub formula: Formula<'a>,
}

fn division_by_zero() -> Error {
    error!(Argument, "attempt to divide by zero")
}

/// The streams of the inputs, other than the destination's.
fn other_streams<'a>(formula: &Formula<'a>, own: &CudaStream) -> Result<Vec<&'a CudaStream>> {
    let mut others = Vec::new();
    for stream in formula.buffers.iter().map(|buffer| &**buffer.stream()) {
        if stream.context() != own.context() {
            let (found, needed) = (stream.context().ordinal(), own.context().ordinal());
            return Err(error!(
                Argument,
                "an operand belongs to a context of device {found}, and the destination to another, of device {needed}"
            ));
        }
        if stream != own && !others.contains(&stream) {
            others.push(stream);
        }
    }
    Ok(others)
}

/// A program may have several of cudarc's objects for one context, each with its own failure. One that
/// waits in an input's object may have left that input stale. It stays there, for the input's own sake.
fn check_inputs(formula: &Formula<'_>, own: &CudaStream) -> Result<(), Failure> {
    let contexts = formula.buffers.iter().map(|buffer| buffer.stream().context());
    contexts
        .filter(|context| !Arc::ptr_eq(context, own.context()))
        .try_for_each(|context| {
            context.check_err().inspect_err(|&e| context.record_err::<()>(Err(e)))
        })
        .doing("read an operand until `synchronize` on its own stream has reported this failure")
}

impl Job<'_> {
    /// Queues the kernel on the destination's stream. It waits only to learn of a division by zero.
    pub fn run(self) -> Result<(), Failure> {
        let stream = Arc::clone(self.target.stream());
        let others = other_streams(&self.formula, &stream)?;
        check_inputs(&self.formula, &stream)?;
        let mut fault = match self.formula.divisor {
            Divisor::Safe => None,
            Divisor::Zero => return Err(division_by_zero().into()),
            Divisor::Unknown => Some(stream.alloc_zeros::<u32>(1).doing("allocate a flag")?),
        };
        // cudarc keeps one event for all the readers of a buffer, and none on some kinds of stream.
        // So each owner's stream is joined both ways: what it has queued comes before the kernel, and
        // what it queues later, such as freeing the buffer, comes after.
        others.iter().try_for_each(|other| stream.join(other)).doing("wait for another stream")?;
        self.launch(&stream, fault.as_mut())?;
        if let Err(error) = others.iter().try_for_each(|other| other.join(&stream)) {
            // Nothing else now keeps an operand alive until the kernel ends.
            return stream.synchronize().and(Err(error)).doing("hold back another stream");
        }
        if let Some(fault) = fault {
            let mut set = [0];
            let copied = stream.memcpy_dtoh(&fault, &mut set);
            stream.synchronize().and(copied).doing("wait for the kernel")?;
            if set != [0] {
                return Err(division_by_zero().into());
            }
        }
        Ok(())
    }

    fn launch(
        self,
        stream: &CudaStream,
        fault: Option<&mut CudaSlice<u32>>,
    ) -> Result<(), Failure> {
        let Self { target, output, formula } = self;
        // The guards record cudarc's events when they are dropped, which is after the launch.
        let (written, _writing) = target.write(stream);
        let (read, _reading): (Vec<_>, Vec<_>) =
            formula.buffers.iter().map(|b| b.read(stream)).unzip();
        let (fault, flagging) = fault.map(|flag| flag.device_ptr_mut(stream)).unzip();
        let buffers: Vec<u64> = [written].into_iter().chain(read).collect();

        let output_operand = Operand::new(&formula.accesses[0], written, 0);
        let inputs = formula.accesses[1..].iter().zip(&formula.sources).map(|(access, source)| {
            let address = if let [Word::Address(k)] = source.words[..] { buffers[k] } else { 0 };
            Operand::new(access, address, source.reach)
        });
        let operands: Vec<_> = [output_operand].into_iter().chain(inputs).collect();
        let plan = Plan::new(&operands)?;
        let addresses = Addresses { buffers: &buffers, fault: fault.unwrap_or(0) };
        let mut words = parameters(&plan, &addresses, &formula);
        if size_of_val(&words[..]) > PARAMETER_BYTES {
            let (inputs, bytes) = (operands.len() - 1, size_of_val(&words[..]));
            return Err(Failure::Mistake(error!(
                Argument,
                "the layouts of {inputs} operands take {bytes} bytes, but a kernel's arguments can have {PARAMETER_BYTES}"
            )));
        }
        let Plan { class, blocks, shared_bytes, .. } = plan;
        let signature = Signature {
            text: formula.text,
            scalars: formula.scalars.len(),
            output,
            reports: flagging.is_some(),
            class,
        };
        let kernel = compile::kernel(stream.context(), signature, words.len())?;

        // This also reports a wait that failed when the buffers were asked for their addresses.
        stream.context().bind_to_thread().doing("launch the kernel")?;
        // SAFETY: the kernel's one argument has the size of `words`, which its source asserts, and is
        // copied before the call returns. The layouts stay inside their buffers, which live until the
        // kernel ends, and the destination's is borrowed exclusively and has no element twice.
        unsafe {
            result::launch_kernel(
                kernel.cu_function(),
                (blocks, 1, 1),
                (THREADS as u32, 1, 1),
                shared_bytes,
                stream.cu_stream(),
                &mut [words.as_mut_ptr().cast()],
            )
        }
        .doing("launch the kernel")
    }
}
