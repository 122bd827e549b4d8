//! Turns the flags, once all are read, into settings, choosing those that were left open.

use std::num::NonZeroU32;

use vibe_contract::space::MAX_HEAP_BYTES;

use crate::table::{Treatment, Value};
use crate::{Flags, Options, Parsed, Topic, initialization_error};

const MEGABYTE: u64 = 1 << 20;
/// Heap sizes are multiples of this.
const HEAP_UNIT: u64 = 2 * MEGABYTE;
const GREATEST_HEAP: u64 = MAX_HEAP_BYTES as u64 - HEAP_UNIT;
const DEFAULT_MIN_HEAP: u64 = 8 * MEGABYTE;
/// Up to this size, the default limit is `MinRAMPercentage` of the memory instead of `MaxRAMPercentage`.
const SMALL_HEAP: u64 = 125 * MEGABYTE;
/// The stack sizes that programs written for HotSpot expect.
const DEFAULT_STACK_KILOBYTES: u64 = if cfg!(target_arch = "aarch64") { 2040 } else { 1024 };
const LEAST_STACK_KILOBYTES: u64 = 136;

impl Options {
    pub(crate) fn conclude(&mut self) -> Parsed {
        if self.flags.changed(Treatment::Collector).len() > 1 {
            return Err(initialization_error("Multiple garbage collectors selected"));
        }
        for option in self.flags.changed(Treatment::Fixed) {
            self.warn(format_args!("Ignoring option {option}; this VM does not support it"));
        }
        for (flag, selection) in [("PrintGC", ":gc"), ("PrintGCDetails", ":gc*")] {
            if self.flags.is_on(flag) {
                self.warn(format_args!("-XX:+{flag} is deprecated. Will use -Xlog{selection} instead."));
                if !self.logs.wants(Topic::Gc) {
                    self.configure_log(selection)?;
                }
            }
        }
        self.copy_flags();
        self.size_heap()?;
        self.size_stacks()?;
        self.add_requested_output();
        Ok(())
    }

    fn copy_flags(&mut self) {
        let flags = &self.flags;
        self.use_container_support = flags.is_on("UseContainerSupport");
        self.processors = (flags.given("ActiveProcessorCount").map(|count| count as usize))
            .unwrap_or_else(|| vibe_os::processor_count(self.use_container_support));
        self.verify_local = flags.is_on("BytecodeVerificationLocal");
        self.verify_remote = self.verify_local || flags.is_on("BytecodeVerificationRemote");
        self.reduce_signals = flags.is_on("ReduceSignalUsage");
        self.verbose_class = self.logs.wants(Topic::ClassLoad);
        self.verbose_gc = self.logs.wants(Topic::Gc);
        self.verbose_jni = self.logs.wants(Topic::JniResolve);
        self.cache = crate::CacheOptions {
            is_enabled: flags.is_on("UseCache"),
            folder: Some(flags.value("CacheDirectory").to_string()).filter(|folder| !folder.is_empty()).map(Into::into),
            most_bytes: if let crate::Value::Integer(bytes) = flags.value("MaxCacheSize") { bytes as u64 } else { 0 },
        };
        self.check_jni = flags.is_on("CheckJNICalls");
        self.print_compilation = flags.is_on("PrintCompilation");
        self.print_assembly = flags.is_on("PrintAssembly");
        self.print_flags_final = flags.is_on("PrintFlagsFinal");
        self.gc_stress_interval = flags.given("GCStressInterval").and_then(|interval| NonZeroU32::new(interval as u32));
        self.verify_heap = flags.is_on("VerifyHeap") || self.gc_stress_interval.is_some();
        self.disable_explicit_gc = flags.is_on("DisableExplicitGC");
        self.exit_on_out_of_memory = flags.is_on("ExitOnOutOfMemoryError");
        self.crash_on_out_of_memory = flags.is_on("CrashOnOutOfMemoryError");
        self.heap_dump_on_out_of_memory = flags.is_on("HeapDumpOnOutOfMemoryError");
        self.on_out_of_memory = Some(flags.value("OnOutOfMemoryError").to_string()).filter(|text| !text.is_empty());
        self.helpful_null_messages = flags.is_on("ShowCodeDetailsInExceptionMessages");
        self.show_hidden_frames = flags.is_on("ShowHiddenFrames");
        self.stack_trace_in_throwable = flags.is_on("StackTraceInThrowable");
        self.max_stack_trace_depth = match flags.value("MaxJavaStackTraceDepth") {
            Value::Integer(depth @ 1..) => depth as usize,
            _ => usize::MAX,
        };
    }

    fn size_heap(&mut self) -> Parsed {
        let flags = &self.flags;
        let [min, initial, max] = ["MinHeapSize", "InitialHeapSize", "MaxHeapSize"].map(|name| flags.given(name));
        let exceeds = |size: Option<u64>, limit: Option<u64>| limit.is_some() && size > limit;
        let faults = [
            (exceeds(initial, max), "Initial heap size set to a larger value than the maximum heap size"),
            (exceeds(min, max), "Incompatible minimum and maximum heap sizes specified"),
            (exceeds(Some(HEAP_UNIT), max), "Too small maximum heap"),
            (exceeds(Some(MEGABYTE), initial), "Too small initial heap"),
            (exceeds(Some(MEGABYTE), min), "Too small minimum heap"),
            (exceeds(min, initial), "Incompatible minimum and initial heap sizes specified"),
        ];
        if let Some((_, cause)) = faults.iter().find(|(is_broken, _)| *is_broken) {
            return Err(initialization_error(cause));
        }

        let memory = flags.given("MaxRAM").unwrap_or_else(|| vibe_os::available_memory(self.use_container_support));
        let wanted = max.unwrap_or_else(|| default_max_heap(flags, memory).max(initial.max(min).unwrap_or(0)));
        let was_asked_for = max.or(initial).or(min).is_some() || flags.is_set("MaxRAMPercentage");
        let rounded = |bytes: u64| bytes.clamp(HEAP_UNIT, GREATEST_HEAP).next_multiple_of(HEAP_UNIT);
        let max = rounded(wanted);
        let initial = initial.unwrap_or(share(flags, "InitialRAMPercentage", memory).max(DEFAULT_MIN_HEAP));
        let initial = rounded(initial.max(min.unwrap_or(0))).min(max);
        let min = rounded(min.unwrap_or(DEFAULT_MIN_HEAP)).min(initial);
        if wanted > max && was_asked_for {
            self.warn(format_args!("Limiting the heap to {}m, the most that this VM supports", max / MEGABYTE));
        }
        let chosen = [("MinHeapSize", min), ("InitialHeapSize", initial), ("MaxHeapSize", max), ("MaxRAM", memory)];
        chosen.into_iter().for_each(|(name, bytes)| self.flags.settle(name, bytes));
        (self.min_heap, self.max_heap) = (initial as usize, max as usize);
        Ok(())
    }

    fn size_stacks(&mut self) -> Parsed {
        let kilobytes = self.flags.given("ThreadStackSize").unwrap_or(DEFAULT_STACK_KILOBYTES);
        if kilobytes < LEAST_STACK_KILOBYTES {
            return Err(format!(
                "\nThe Java thread stack size specified is too small. Specify at least {LEAST_STACK_KILOBYTES}k"
            ));
        }
        self.flags.settle("ThreadStackSize", kilobytes);
        self.thread_stack = kilobytes as usize * 1024;
        Ok(())
    }

    fn add_requested_output(&mut self) {
        let flags = &self.flags;
        if flags.is_on("PrintCommandLineFlags") {
            self.output.push([Treatment::Effective, Treatment::Deferred].map(|t| flags.changed(t)).concat().join(" "));
        }
        if flags.is_on("PrintIgnoredOptions") {
            let ignored = [Treatment::Collector, Treatment::Deferred, Treatment::Tuning].map(|t| flags.changed(t));
            self.messages.extend(ignored.iter().flatten().map(|option| format!("Ignored option {option}")));
        }
        if flags.is_on("PrintFlagsInitial") {
            self.output.push(Flags::default().listing());
            self.exit_after_output = true;
        }
    }
}

fn default_max_heap(flags: &Flags, memory: u64) -> u64 {
    let small = share(flags, "MinRAMPercentage", memory);
    let bytes = if small < SMALL_HEAP { small } else { share(flags, "MaxRAMPercentage", memory).max(SMALL_HEAP) };
    let limits = [flags.given("ErgoHeapSizeLimit"), vibe_os::address_space_limit().map(|limit| limit / 4)];
    limits.into_iter().flatten().fold(bytes, u64::min)
}

fn share(flags: &Flags, percentage: &str, memory: u64) -> u64 {
    let Value::Double(percentage) = flags.value(percentage) else { unreachable!("{percentage} is a double") };
    (memory as f64 * percentage / 100.0) as u64
}
