// options: -Xmx32m
import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.atomic.AtomicInteger;

public class References {
    static final AtomicInteger finalized = new AtomicInteger(), cleaned = new AtomicInteger();
    static volatile Phoenix risen;

    static class Phoenix {
        final int[] payload = {42};

        protected void finalize() {
            risen = this;
            finalized.incrementAndGet();
        }
    }

    public static void main(String[] args) throws Exception {
        var queue = new ReferenceQueue<Object>();
        Object held = new Object();
        var toHeld = new WeakReference<>(held, queue);
        var weak = new WeakReference<>(new Object(), queue);
        var soft = new SoftReference<>(new StringBuilder("soft"));
        Show.line("weak", Show.afterCollections(() -> weak.refersTo(null)), queue.remove(20_000) == weak, queue.poll());
        Show.line("kept", toHeld.get() == held, soft.get());
        toHeld.clear();
        Show.line(toHeld.get(), toHeld.enqueue(), queue.poll() == toHeld, toHeld.enqueue());

        Phoenix[] phoenix = {new Phoenix()};
        var weakToPhoenix = new WeakReference<>(phoenix[0]);
        var phantom = new PhantomReference<>(phoenix[0], queue);
        phoenix[0] = null;
        Show.line("finalized", Show.afterCollections(() -> finalized.get() == 1), risen.payload, weakToPhoenix.get());
        Show.line("phantom waits", phantom.refersTo(risen), phantom.get(), queue.poll());
        risen = null;
        Show.line("phantom", Show.afterCollections(() -> phantom.refersTo(null)), queue.remove(20_000) == phantom, finalized);

        Cleaner cleaner = Cleaner.create();
        var map = new WeakHashMap<Object, Integer>(Map.of(held, -1));
        for (int i = 0; i < 100; i++) {
            cleaner.register(new Object(), cleaned::incrementAndGet);
            map.put(new Object(), i);
        }
        Show.line("cleaned", Show.afterCollections(() -> cleaned.get() == 100 && map.size() == 1), map.get(held));

        var interned = new WeakReference<>(("unique" + args.length).intern());
        Show.line("interned", Show.afterCollections(() -> interned.refersTo(null)));

        // Soft references give way before memory runs out.
        List<SoftReference<byte[]>> cache = new ArrayList<>();
        for (int i = 0; i < 200; i++) cache.add(new SoftReference<>(new byte[400_000]));
        Show.line("soft", cache.stream().anyMatch(entry -> entry.refersTo(null)));
    }
}
