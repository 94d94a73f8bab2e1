import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.*;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;

/** The JDK's side of measure.rs: reads "kind submitters workers tasks", and prints a sample. */
public class Jdk {
    static final LongAdder DONE = new LongAdder();

    public static void main(String[] args) throws Exception {
        System.out.println(Runtime.version());
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split(" ");
            String kind = words[0];
            int workers = Integer.parseInt(words[2]);
            System.gc();
            ExecutorService pool = poolFor(kind, workers);
            Double sample =
                    sample(kind, pool, Integer.parseInt(words[1]), workers, Integer.parseInt(words[3]));
            terminate(pool);
            System.out.println(sample == null ? "" : sample);
        }
    }

    static ExecutorService poolFor(String kind, int n) {
        switch (kind) {
            case "HandOff":
                return Executors.newCachedThreadPool();
            case "FewPriorities", "ManyPriorities":
                return new ThreadPoolExecutor(n, n, 0, TimeUnit.SECONDS, new PriorityBlockingQueue<>());
            case "BackPressure":
                return new ThreadPoolExecutor(
                        n, n, 0, TimeUnit.SECONDS, new ArrayBlockingQueue<>(1024), Jdk::waitForRoom);
            case "Timers", "Lateness":
                var timer = new ScheduledThreadPoolExecutor(n);
                timer.setRemoveOnCancelPolicy(true);
                return timer;
            default:
                var pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(n);
                pool.prestartAllCoreThreads();
                return pool;
        }
    }

    static Double sample(String kind, ExecutorService pool, int submitters, int workers, int tasks)
            throws Exception {
        LongConsumer tiny = n -> pool.execute(() -> tick(n));
        return switch (kind) {
            case "Tiny", "BackPressure", "HandOff" -> throughput(submitters, tasks, tiny);
            case "Fat" -> throughput(submitters, tasks, n -> {
                long[] captured = new long[16];
                Arrays.fill(captured, n);
                pool.execute(() -> tick(captured[0] + captured[15]));
            });
            case "Nested" -> rate(tasks - 1, () -> tree(pool, Integer.numberOfTrailingZeros(tasks)));
            case "MedianTrip" -> roundTrips(pool, tasks)[tasks / 2];
            case "SlowTrip" -> roundTrips(pool, tasks)[(int) (tasks * 0.99)];
            case "Handles" -> handles(pool, tasks);
            case "FewPriorities" ->
                    throughput(submitters, tasks, n -> pool.execute(new Ranked(scatter(n) % 8)));
            case "ManyPriorities" ->
                    throughput(submitters, tasks, n -> pool.execute(new Ranked(scatter(n))));
            case "Timers" -> timers((ScheduledExecutorService) pool, tasks);
            case "Lateness" -> lateness((ScheduledExecutorService) pool, tasks);
            case "Lifecycle" -> lifecycle(workers, tasks);
            case "Idle" -> cpuUse(tasks, () -> LockSupport.parkNanos(tasks * 1_000_000L));
            case "Trickle" -> cpuUse(tasks, () -> {
                for (int n = 0; n < tasks; n++) {
                    tiny.accept(n);
                    LockSupport.parkNanos(1_000_000);
                }
            });
            default -> null;
        };
    }

    record Ranked(long priority) implements Runnable, Comparable<Ranked> {
        public void run() {
            tick(priority);
        }

        public int compareTo(Ranked other) {
            return Long.compare(other.priority, priority);
        }
    }

    static void tick(long payload) {
        DONE.add(payload < 0 ? 0 : 1);
    }

    static long scatter(long n) {
        return n * 0x9E3779B97F4A7C15L >>> 33;
    }

    static double microsSince(long began) {
        return (System.nanoTime() - began) / 1e3;
    }

    static double rate(long tasks, Runnable start) {
        long goal = DONE.sum() + tasks;
        long began = System.nanoTime();
        start.run();
        while (DONE.sum() < goal) {
            LockSupport.parkNanos(100_000);
        }
        return tasks / microsSince(began);
    }

    static double throughput(int submitters, int tasks, LongConsumer submit) {
        int each = tasks / submitters;
        var start = new Phaser(submitters + 1);
        for (int i = 0; i < submitters; i++) {
            new Thread(() -> {
                start.arriveAndAwaitAdvance();
                for (int n = 0; n < each; n++) {
                    submit.accept(n);
                }
            }).start();
        }
        return rate((long) each * submitters, start::arriveAndAwaitAdvance);
    }

    static void tree(ExecutorService pool, int depth) {
        pool.execute(() -> {
            if (depth > 1) {
                tree(pool, depth - 1);
                tree(pool, depth - 1);
            }
            tick(0);
        });
    }

    static double[] roundTrips(ExecutorService pool, int tasks) throws Exception {
        double[] times = new double[tasks];
        for (int n = 0; n < tasks; n++) {
            long began = System.nanoTime();
            pool.submit(() -> began).get();
            times[n] = microsSince(began);
        }
        Arrays.sort(times);
        return times;
    }

    static double handles(ExecutorService pool, int tasks) throws Exception {
        long began = System.nanoTime();
        List<Future<Long>> futures = new ArrayList<>(tasks);
        for (int n = 0; n < tasks; n++) {
            long value = n;
            futures.add(pool.submit(() -> value));
        }
        for (Future<Long> future : futures) {
            future.get();
        }
        return tasks / microsSince(began);
    }

    static double timers(ScheduledExecutorService timer, int tasks) {
        long began = System.nanoTime();
        List<Future<?>> futures = new ArrayList<>(tasks);
        for (int n = 0; n < tasks; n++) {
            futures.add(timer.schedule(() -> tick(0), 3_600_000_000L + scatter(n), TimeUnit.MICROSECONDS));
        }
        futures.forEach(future -> future.cancel(false));
        return tasks / microsSince(began);
    }

    static double lateness(ScheduledExecutorService timer, int tasks) throws Exception {
        List<Future<Double>> futures = new ArrayList<>();
        for (int n = 0; n < tasks; n++) {
            long delay = (10 + n) * 1_000_000L;
            long due = System.nanoTime() + delay;
            futures.add(timer.schedule(() -> microsSince(due), delay, TimeUnit.NANOSECONDS));
        }
        futures.get(tasks - 1).get();
        double[] late = new double[tasks];
        for (int n = 0; n < tasks; n++) {
            late[n] = futures.get(n).get();
        }
        Arrays.sort(late);
        return late[tasks / 2];
    }

    static double lifecycle(int workers, int tasks) throws Exception {
        long began = System.nanoTime();
        for (int n = 0; n < tasks; n++) {
            ExecutorService pool = Executors.newFixedThreadPool(workers);
            pool.submit(() -> 0).get();
            terminate(pool);
        }
        return microsSince(began) / tasks;
    }

    /** Counts Java's threads only, so the collector and the compiler are free. */
    static double cpuUse(int tasks, Runnable activity) throws Exception {
        Thread.sleep(50);
        var threads = ManagementFactory.getThreadMXBean();
        long[] ids = threads.getAllThreadIds();
        long before = Arrays.stream(ids).map(threads::getThreadCpuTime).sum();
        activity.run();
        return (Arrays.stream(ids).map(threads::getThreadCpuTime).sum() - before) / 1e3 / tasks;
    }

    static void waitForRoom(Runnable task, ThreadPoolExecutor pool) {
        try {
            pool.getQueue().put(task);
        } catch (InterruptedException interrupted) {
            throw new RejectedExecutionException(interrupted);
        }
    }

    static void terminate(ExecutorService pool) throws InterruptedException {
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.MINUTES);
    }
}
