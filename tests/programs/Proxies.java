import java.io.IOException;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.function.IntUnaryOperator;

public class Proxies {
    interface Service {
        long twice(long value);
        void declares() throws IOException;
        int broken();
        default String greet(String name) { return name + twice(2); }
    }

    public static void main(String[] args) {
        InvocationHandler handler = (proxy, method, values) -> switch (method.getName()) {
            case "twice" -> 2 * (long) values[0];
            case "greet" -> InvocationHandler.invokeDefault(proxy, method, values);
            case "toString" -> "a proxy";
            case "broken" -> null;
            default -> throw new IOException(method.getName());
        };
        Class<?>[] types = {Service.class, Runnable.class};
        var service = (Service) Proxy.newProxyInstance(Service.class.getClassLoader(), types, handler);
        Show.line(service, service.twice(1L << 40), service.greet("n"), Proxy.isProxyClass(service.getClass()));
        Show.effect("declared", service::declares);
        Show.effect("undeclared", ((Runnable) service)::run);
        Show.thrown("null for int", service::broken);

        var inModule = (Runnable) Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (_, _, _) -> null);
        inModule.run();
        Show.line(inModule.getClass().getModule().isNamed(), inModule.getClass().getClassLoader());
        Show.line(MethodHandleProxies.asInterfaceInstance(IntUnaryOperator.class, MethodHandles.identity(int.class)).applyAsInt(5));
    }
}
