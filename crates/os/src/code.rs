//! Executable memory, which no thread can both write and run at once.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::Fence;
use crate::native::code::{Chunk, FIRST_CHUNK_BYTES, MAX_CHUNKS};

const ALIGNMENT: usize = 16;
/// How much is faulted in at a time. A multiple of every page size.
const BATCH_BYTES: usize = 64 << 10;

pub struct CodeSpace {
    /// Each is twice the size of the one before.
    chunks: [OnceLock<Chunk>; MAX_CHUNKS],
    allocator: Mutex<Allocator>,
    is_for_perf: bool,
}

#[derive(Default)]
struct Allocator {
    /// The newest chunk, how much of it has been handed out, and how much has been faulted in.
    chunk: usize,
    top: usize,
    populated: usize,
    holes: Holes,
    used: usize,
}

impl CodeSpace {
    pub fn new() -> io::Result<CodeSpace> {
        Self::with_perf_map(false)
    }

    /// Says whether `perf` is to find the code in a map of symbols.
    pub fn with_perf_map(is_for_perf: bool) -> io::Result<CodeSpace> {
        let mut chunks: [OnceLock<Chunk>; MAX_CHUNKS] = Default::default();
        chunks[0] = Chunk::new(FIRST_CHUNK_BYTES, is_for_perf)?.into();
        Ok(CodeSpace { chunks, allocator: Mutex::default(), is_for_perf })
    }

    /// Copies `code` in and returns its address, a multiple of 16. Any thread that then learns the address
    /// may run it.
    pub fn install(&self, code: &[u8]) -> io::Result<usize> {
        let bytes = padded(code.len());
        let mut allocator = self.allocator.lock();
        let hole = allocator.holes.take(bytes);
        let address = hole.map_or_else(|| self.extend(&mut allocator, bytes), Ok)?;
        allocator.used += bytes;
        drop(allocator);

        // SAFETY: this call alone was given these bytes of the chunk.
        unsafe { self.chunk_of(address).expect("allocated in a chunk").write(address, code) };
        if cfg!(target_arch = "aarch64") && hole.is_some() {
            // The flush reaches every core's cache, but not its pipeline. Only where code has run before can
            // a predicted branch have brought old instructions there, so fresh memory needs no system call.
            Fence::new().resynchronize_instructions();
        }
        Ok(address)
    }

    /// Lets a later `install` reuse what an earlier one returned. No thread may run that code again.
    pub fn free(&self, address: usize, len: usize) {
        assert!(self.contains(address), "{address:#x} is not installed code");
        let mut allocator = self.allocator.lock();
        allocator.used -= padded(len);
        allocator.holes.add(address, padded(len));
    }

    /// Takes no lock, so a signal handler may ask.
    pub fn contains(&self, address: usize) -> bool {
        self.chunk_of(address).is_some()
    }

    pub fn used_bytes(&self) -> usize {
        self.allocator.lock().used
    }

    fn chunk_of(&self, address: usize) -> Option<&Chunk> {
        self.chunks.iter().map_while(OnceLock::get).find(|chunk| chunk.range().contains(&address))
    }

    fn extend(&self, allocator: &mut Allocator, bytes: usize) -> io::Result<usize> {
        // A chunk's last bytes stay unused, so that holes in neighbouring chunks never merge.
        while allocator.top + bytes >= FIRST_CHUNK_BYTES << allocator.chunk {
            let next = allocator.chunk + 1;
            let slot = self.chunks.get(next).ok_or(io::ErrorKind::OutOfMemory)?;
            let chunk = Chunk::new(FIRST_CHUNK_BYTES << next, self.is_for_perf)?;
            slot.get_or_init(|| chunk);
            (allocator.chunk, allocator.top, allocator.populated) = (next, 0, 0);
        }
        let chunk = self.chunks[allocator.chunk].get().expect("the newest chunk exists");
        let offset = allocator.top;
        allocator.top += bytes;
        if allocator.top > allocator.populated {
            let end = allocator.top.next_multiple_of(BATCH_BYTES);
            chunk.advance(offset / BATCH_BYTES * BATCH_BYTES, allocator.populated..end);
            allocator.populated = end;
        }
        Ok(chunk.range().start + offset)
    }
}

fn padded(len: usize) -> usize {
    len.max(1).next_multiple_of(ALIGNMENT)
}

/// Freed blocks, merged with their neighbours and handed out by best fit.
#[derive(Default)]
struct Holes {
    by_address: BTreeMap<usize, usize>,
    by_size: BTreeSet<(usize, usize)>,
}

impl Holes {
    fn take(&mut self, bytes: usize) -> Option<usize> {
        let &(size, address) = self.by_size.range((bytes, 0)..).next()?;
        self.remove(address);
        if size > bytes {
            self.add(address + bytes, size - bytes);
        }
        Some(address)
    }

    fn add(&mut self, mut address: usize, mut bytes: usize) {
        bytes += self.remove(address + bytes);
        if let Some((&before, &size)) = self.by_address.range(..address).next_back()
            && before + size == address
        {
            bytes += self.remove(before);
            address = before;
        }
        self.by_address.insert(address, bytes);
        self.by_size.insert((bytes, address));
    }

    /// Returns the size of the hole that was at `address`, or 0.
    fn remove(&mut self, address: usize) -> usize {
        let size = self.by_address.remove(&address).unwrap_or(0);
        self.by_size.remove(&(size, address));
        size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A function that returns `value`, padded to `len` bytes.
    fn returning(value: u8, len: usize) -> Vec<u8> {
        let mut code = if cfg!(target_arch = "x86_64") {
            vec![0xb8, value, 0, 0, 0, 0xc3]
        } else {
            [0x5280_0000 | u32::from(value) << 5, 0xd65f_03c0].into_iter().flat_map(u32::to_le_bytes).collect()
        };
        code.resize(len, 0);
        code
    }

    fn call(address: usize) -> u32 {
        // SAFETY: the tests install only what `returning` makes.
        unsafe { std::mem::transmute::<usize, extern "C" fn() -> u32>(address)() }
    }

    #[test]
    fn code_runs_across_batches_and_chunks() {
        let space = CodeSpace::new().unwrap();
        let addresses: Vec<_> = (0..200).map(|n| space.install(&returning(n, 50_001)).unwrap()).collect();
        for (n, &address) in addresses.iter().enumerate() {
            assert!(space.contains(address) && address % 16 == 0);
            assert_eq!(call(address), n as u32);
        }
        assert_eq!(space.used_bytes(), 200 * 50_016);
        assert!(!space.contains(call as *const () as usize));
    }

    #[test]
    fn freed_neighbours_merge_and_are_reused() {
        let space = CodeSpace::new().unwrap();
        let blocks = [1, 2, 3, 4].map(|n| space.install(&returning(n, 32)).unwrap());
        assert_eq!(blocks.map(call), [1, 2, 3, 4]);
        for index in [0, 2, 1] {
            space.free(blocks[index], 32);
        }
        assert_eq!(space.install(&returning(9, 96)).unwrap(), blocks[0]);
        assert_eq!((call(blocks[0]), call(blocks[3])), (9, 4));
    }
}
