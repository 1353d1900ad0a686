// Java's kinds of frame, one scene at a time: java Scenes SCENE SECONDS
import java.util.function.IntUnaryOperator;
import java.util.zip.Deflater;

public class Scenes {
    static long end;
    static int sink;

    static boolean goesOn() {
        return System.nanoTime() < end;
    }

    // Its loop has a safepoint, which shows where it is even when it has been inlined.
    static int spin(int x) {
        for (long i = 0; i < 20000; i++) x = (x * 31 + (int) i) ^ (x >>> 7);
        return x;
    }

    static int inlined(int x) {
        for (int i = 0; i < 50; i++) x = spin(x) + 1;
        return x;
    }

    // This takes the time but has no safepoint, and the next described place is in innocent().
    static int guilty(int x) {
        return 99991 / (99989 / (99971 / (99961 / (x | 1) | 1) | 1) | 1) + x;
    }

    static int innocent(int x) {
        return apart(x);
    }

    static int apart(int x) {
        return x + 1;
    }

    static int framed(int x) {
        for (int i = 0; i < 1000; i++) x = innocent(guilty(guilty(guilty(x))));
        return x;
    }

    // Tiny calls, so that most samples fall in prologues, epilogues, adapters and dispatch.
    static int first(int x) {
        return second(x) + 1;
    }

    static int second(int x) {
        return third(x, 1, 2, 3, 4, 5, 6, 7) + 1;
    }

    static int third(int x, int a, int b, int c, int d, int e, int f, int g) {
        return fourth(x + g) + 1;
    }

    static int fourth(int x) {
        return x * 3;
    }

    static int calls(int x) {
        for (int i = 0; i < 10000; i++) x = first(x);
        return x;
    }

    static int squeeze(int x) {
        byte[] bytes = new byte[1 << 16];
        Deflater deflater = new Deflater();
        deflater.setInput(bytes);
        deflater.finish();
        x += deflater.deflate(new byte[1 << 16]);
        deflater.end();
        return x;
    }

    static int nap(int x) {
        try {
            Thread.sleep(20);
        } catch (InterruptedException ignored) {
        }
        return x;
    }

    public static void main(String[] arguments) {
        IntUnaryOperator scene = switch (arguments[0]) {
            case "inlined" -> Scenes::inlined;
            case "framed" -> Scenes::framed;
            case "calls" -> Scenes::calls;
            case "native" -> Scenes::squeeze;
            default -> Scenes::nap;
        };
        System.out.println("ready");
        end = System.nanoTime() + (long) (Double.parseDouble(arguments[1]) * 1e9);
        while (goesOn()) sink = scene.applyAsInt(sink);
    }
}
