import com.yahoo.labs.samoa.instances.Instance;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import moa.classifiers.Classifier;
import moa.core.Utils;
import moa.options.ClassOption;
import moa.streams.ArffFileStream;

/**
 * Test-then-train of a MOA learner on rows held in memory.
 *
 * <p>Arguments: the learner, the seconds to spend on each file, and ARFF files. Prints, for each
 * file, the accuracy and the CPU microseconds a row of the fastest pass. Only this thread's time
 * counts, so parsing, JIT compilation and garbage collection are left out.
 */
public class Prequential {
    public static void main(String[] args) throws Exception {
        long budget = (long) (Double.parseDouble(args[1]) * 1e9);
        for (int file = 2; file < args.length; file++) {
            ArffFileStream stream = new ArffFileStream(args[file], -1);
            stream.prepareForUse();
            List<Instance> rows = new ArrayList<>();
            while (stream.hasMoreInstances()) rows.add(stream.nextInstance().getData());
            pass(args[0], stream, rows.subList(0, Math.min(rows.size(), 500)));
            long spent = 0, fastest = Long.MAX_VALUE;
            int right;
            do {
                long started = cpuTime();
                right = pass(args[0], stream, rows);
                long took = cpuTime() - started;
                fastest = Math.min(fastest, took);
                spent += took;
            } while (spent < budget);
            System.out.println((double) right / rows.size() + " " + fastest / 1e3 / rows.size());
        }
    }

    static int pass(String learner, ArffFileStream stream, List<Instance> rows) throws Exception {
        Classifier model = (Classifier) ClassOption.cliStringToObject(learner, Classifier.class, null);
        model.setModelContext(stream.getHeader());
        model.prepareForUse();
        int right = 0;
        for (Instance row : rows) {
            if (Utils.maxIndex(model.getVotesForInstance(row)) == (int) row.classValue()) right++;
            model.trainOnInstance(row);
        }
        return right;
    }

    static long cpuTime() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }
}
