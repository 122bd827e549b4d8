import java.nio.file.Files;
import java.nio.file.Path;
import org.mozilla.javascript.Context;
import org.mozilla.javascript.Function;
import org.mozilla.javascript.Scriptable;

/** Calls a script's function `iteration`, which Rhino has compiled to classes. */
class RhinoLoop {
    public static void main(String[] args) throws Throwable {
        try (Context context = Context.enter()) {
            context.setLanguageVersion(Context.VERSION_ES6);
            Scriptable scope = context.initStandardObjects();
            context.evaluateString(scope, Files.readString(Path.of(args[1])), "script", 1, null);
            Function iteration = (Function) scope.get("iteration", scope);
            Steady.perIteration(args[0], () -> (long) Context.toNumber(iteration.call(context, scope, scope, new Object[0])));
        }
    }
}
