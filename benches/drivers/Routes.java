import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads orders with a regular expression, finds each one's shortest route, and adds up decimal fares by week. */
class Routes {
    record Road(int to, int length) {}
    record Visit(int town, int distance) {}

    static final int TOWNS = 600;
    static final Pattern ORDER = Pattern.compile("(?<day>\\d{4}-\\d\\d-\\d\\d) T(\\d+)\\s*->\\s*T(\\d+) at (\\d+\\.\\d+)(?: #.*)?");

    static int distance(List<List<Road>> roads, int from, int to) {
        var pending = new PriorityQueue<>(Comparator.comparingInt(Visit::distance).thenComparingInt(Visit::town));
        BitSet done = new BitSet();
        for (Visit visit = new Visit(from, 0); ; visit = pending.remove()) {
            if (visit.town == to) return visit.distance;
            if (done.get(visit.town)) continue;
            done.set(visit.town);
            for (Road road : roads.get(visit.town)) {
                if (!done.get(road.to)) pending.add(new Visit(road.to, visit.distance + road.length));
            }
        }
    }

    public static void main(String[] args) throws Throwable {
        Random random = new Random(11);
        List<List<Road>> roads = new ArrayList<>();
        for (int town = 0; town < TOWNS; town++) {
            List<Road> out = new ArrayList<>(List.of(new Road((town + 1) % TOWNS, 20)));
            while (random.nextInt(4) != 0) out.add(new Road((town + random.nextInt(30)) % TOWNS, random.nextInt(5, 200)));
            roads.add(out);
        }
        StringBuilder orders = new StringBuilder();
        for (int i = 0; i < 4000; i++) {
            int from = random.nextInt(TOWNS), to = (from + random.nextInt(40)) % TOWNS;
            orders.append(LocalDate.ofEpochDay(20_000 + random.nextInt(700)) + " T" + from + " -> T" + to);
            orders.append(" at " + BigDecimal.valueOf(random.nextInt(1, 9999), 3) + (i % 3 == 0 ? " # fragile\n" : "\n"));
        }
        BigDecimal interest = new BigDecimal("1.00125");
        Steady.perIteration(args[0], () -> {
            var weeks = new TreeMap<LocalDate, BigDecimal>();
            for (Matcher order = ORDER.matcher(orders); order.find(); ) {
                LocalDate day = LocalDate.parse(order.group("day"));
                int distance = distance(roads, Integer.parseInt(order.group(2)), Integer.parseInt(order.group(3)));
                BigDecimal fare = new BigDecimal(order.group(4)).multiply(BigDecimal.valueOf(distance));
                fare = fare.multiply(interest.pow(day.getDayOfMonth())).setScale(2, RoundingMode.HALF_EVEN);
                weeks.merge(day.minusDays(day.getDayOfWeek().ordinal()), fare, BigDecimal::add);
            }
            return weeks.toString().hashCode();
        });
    }
}
