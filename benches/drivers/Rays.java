import java.util.ArrayList;
import java.util.List;

/** A ray tracer whose vectors, rays and hits are small immutable objects. */
class Rays {
    record Vector(double x, double y, double z) {
        Vector plus(Vector other) { return new Vector(x + other.x, y + other.y, z + other.z); }
        Vector minus(Vector other) { return plus(other.times(-1)); }
        Vector times(double factor) { return new Vector(x * factor, y * factor, z * factor); }
        double dot(Vector other) { return x * other.x + y * other.y + z * other.z; }
        Vector unit() { return times(1 / Math.sqrt(dot(this))); }
    }

    record Ray(Vector origin, Vector direction) {
        Vector at(double distance) { return origin.plus(direction.times(distance)); }
    }

    record Hit(double distance, Vector normal, Vector colour, double shine) {}

    interface Shape {
        /** Null for a miss. */
        Hit hit(Ray ray);
    }

    record Ball(Vector centre, double radius, Vector colour) implements Shape {
        public Hit hit(Ray ray) {
            Vector offset = centre.minus(ray.origin);
            double along = offset.dot(ray.direction), inside = radius * radius - offset.dot(offset) + along * along;
            if (inside < 0) return null;
            double distance = along - Math.sqrt(inside);
            return distance < NEAR ? null : new Hit(distance, ray.at(distance).minus(centre).unit(), colour, 0.4);
        }
    }

    record Floor(double height) implements Shape {
        public Hit hit(Ray ray) {
            double distance = (height - ray.origin.y) / ray.direction.y;
            if (!(distance > NEAR && distance < 100)) return null;
            Vector point = ray.at(distance);
            double grey = ((int) Math.floor(point.x) + (int) Math.floor(point.z) & 1) == 0 ? 0.9 : 0.2;
            return new Hit(distance, new Vector(0, 1, 0), new Vector(grey, grey, grey), 0.2);
        }
    }

    record Group(List<Shape> parts) implements Shape {
        public Hit hit(Ray ray) {
            Hit nearest = null;
            for (Shape part : parts) {
                Hit hit = part.hit(ray);
                if (hit != null && (nearest == null || hit.distance < nearest.distance)) nearest = hit;
            }
            return nearest;
        }
    }

    static final double NEAR = 1e-6;
    static final int SIDE = 240;
    static final Vector LIGHT = new Vector(-1, 2, -1).unit();

    static Vector trace(Shape scene, Ray ray, int bounces) {
        Hit hit = scene.hit(ray);
        if (hit == null) return new Vector(0.4, 0.6, 1).times(0.6 + ray.direction.y / 3);
        Vector point = ray.at(hit.distance);
        double light = scene.hit(new Ray(point, LIGHT)) == null ? Math.max(0, hit.normal.dot(LIGHT)) : 0;
        Vector colour = hit.colour.times((0.15 + light) * (1 - hit.shine));
        if (bounces == 0) return colour;
        Vector mirrored = ray.direction.minus(hit.normal.times(2 * ray.direction.dot(hit.normal)));
        return colour.plus(trace(scene, new Ray(point, mirrored), bounces - 1).times(hit.shine));
    }

    public static void main(String[] args) throws Throwable {
        List<Shape> rows = new ArrayList<>(List.of(new Floor(-1)));
        for (int row = 0; row < 4; row++) {
            List<Shape> balls = new ArrayList<>();
            for (int i = 0; i < 6; i++) {
                balls.add(new Ball(new Vector(i - 2.5, row * 0.8 - 0.6, 4 + row), 0.45, new Vector(i / 6.0, row / 4.0, 0.5)));
            }
            rows.add(new Group(balls));
        }
        Shape scene = new Group(rows);
        Steady.perIteration(args[0], () -> {
            long sum = 0;
            for (int y = 0; y < SIDE; y++) {
                for (int x = 0; x < SIDE; x++) {
                    Vector direction = new Vector((double) x / SIDE - 0.5, 0.5 - (double) y / SIDE, 0.8).unit();
                    Vector colour = trace(scene, new Ray(new Vector(0, 0.3, 0), direction), 4).times(255);
                    sum = sum * 31 + ((int) colour.x << 16 | (int) colour.y << 8 | (int) colour.z);
                }
            }
            return sum;
        });
    }
}
