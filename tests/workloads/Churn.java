// Built to make a profiler give wrong names: java Churn classes|code SECONDS
// It keeps loading, compiling and unloading copies of one class that differ only in a letter, so
// code and methods of the very same shape take each other's addresses. The only true chain is
// main, via_L, Family_L.applyAsInt, outer_L, middle_L, leaf_L, with one letter L throughout.
// With "code" the classes stay loaded, and only a small code cache makes the VM free their code.
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

public class Churn extends ClassLoader {
    static final int CALLS = 3000;
    static final List<Class<?>> kept = new ArrayList<>();

    public static class Family_Q implements IntUnaryOperator {
        static int leaf_Q(int x) {
            for (int i = x & 63; i < 400; i++) x = (x * 31 + i) ^ (x >>> 7);
            return x;
        }

        static int middle_Q(int x) {
            return leaf_Q(x) + leaf_Q(x + 1);
        }

        static int outer_Q(int x) {
            return middle_Q(x) ^ x;
        }

        public int applyAsInt(int x) {
            return outer_Q(x);
        }
    }

    static IntUnaryOperator load(String model, char letter) throws Exception {
        byte[] bytes = model.replace("_Q", "_" + letter).getBytes(StandardCharsets.ISO_8859_1);
        Class<?> family = new Churn().defineClass(null, bytes, 0, bytes.length);
        kept.add(family);
        return (IntUnaryOperator) family.getConstructor().newInstance();
    }

    static int via_A(IntUnaryOperator family, int x) {
        for (int i = 0; i < CALLS; i++) x = family.applyAsInt(x);
        return x;
    }

    static int via_B(IntUnaryOperator family, int x) {
        for (int i = 0; i < CALLS; i++) x = family.applyAsInt(x);
        return x;
    }

    static int via_C(IntUnaryOperator family, int x) {
        for (int i = 0; i < CALLS; i++) x = family.applyAsInt(x);
        return x;
    }

    public static void main(String[] arguments) throws Exception {
        InputStream file = Churn.class.getResourceAsStream("Churn$Family_Q.class");
        String model = new String(file.readAllBytes(), StandardCharsets.ISO_8859_1);
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[1]) * 1e9);
        int x = 1;

        for (int round = 0; System.nanoTime() < end; round++) {
            if (round % 3 == 0) x = via_A(load(model, 'A'), x);
            if (round % 3 == 1) x = via_B(load(model, 'B'), x);
            if (round % 3 == 2) x = via_C(load(model, 'C'), x);
            if (arguments[0].equals("classes")) kept.clear();
            if (round % 2 == 0) System.gc();
        }
        System.out.println(x);
    }
}
