import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.*;
import java.lang.reflect.Modifier;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The poolspec adapter for {@link ThreadPoolExecutor}. It runs on JDK 11 or later:
 *
 * <pre>poolspec conform --profile jdk -- java JdkAdapter.java</pre>
 *
 * To judge a fork, import its class under the name ThreadPoolExecutor. {@link Run#build} is the one
 * place where a pool is made.
 */
public final class JdkAdapter {
  static final String ABILITIES =
      "execute submit cancel poll join remove purge shutdown shutdown_now await_termination"
          + " prestart prestart_all set_core set_max set_keep_alive set_core_timeout set_policy"
          + " is_shutdown is_terminated is_terminating has_keep_alive core_timeout misuse"
          + " core_size max_size pool_size largest active completed total queued queue"
          + " clients elastic timed scheduled after_shutdown scheduled_in_full"
          + " task:gated task:interruptible task:fails task:hook_fails task:delay task:calls"
          + " queue:bounded queue:hand_off queue:fair_hand_off queue:lifo queue:priority"
          + " policy:caller_runs policy:discard policy:discard_oldest"
          + " fault:factory fault:factory_panic fault:spawn fault:thread_start fault:terminated_hook"
          + " hold:factory hold:thread_start hold:before_hook hold:after_hook hold:terminated_hook"
          + " hold:before_offer hold:after_offer hold:before_take hold:after_take hold:expired"
          + " hold:before_poll hold:after_poll hold:before_remove hold:after_remove"
          + " hold:before_is_empty hold:after_is_empty hold:any";
  static final long SETTLE_NANOS = MILLISECONDS.toNanos(50);
  static final ThreadLocal<Actor> ME = new ThreadLocal<>();

  private JdkAdapter() {}

  @SuppressWarnings("unchecked")
  public static void main(String[] arguments) throws Exception {
    var in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    var out = new PrintWriter(new OutputStreamWriter(new FileOutputStream(FileDescriptor.out), UTF_8));
    System.setOut(System.err);
    Class<?> woven = Weaver.wovenRun();
    out.println(Json.write(Map.of(
        "event", "hello",
        "protocol", 1,
        "name", "ThreadPoolExecutor on JDK " + System.getProperty("java.version"),
        "can", List.of(ABILITIES.split(" ")),
        "reports", List.of("factory", "thread_start", "thread_exit", "hooks", "terminated"))));
    out.flush();

    Consumer<Map<String, Object>> run = null;
    for (String line; (line = in.readLine()) != null; ) {
      Map<String, Object> command = Json.read(line);
      if (command.get("do").equals("new")) {
        // From JDK 21 on, only the copy starts a thread through a method that can be overridden.
        boolean needsCopy = Json.list(command, "holds").contains("any") || Json.list(command, "faults").contains("spawn");
        Class<?> kind = needsCopy ? woven : Run.class;
        run = (Consumer<Map<String, Object>>) kind.getConstructor(PrintWriter.class).newInstance(out);
      }
      run.accept(command);
    }
    Runtime.getRuntime().halt(0);
  }

  /** A failure that the scenario asks for. It is an Error, which a careless catch would miss. */
  static final class Injected extends Error {
    private static final long serialVersionUID = 1;

    /** What a call returns if this comes out of it. */
    Injected(String result) {
      super(result, null, false, false);
    }
  }

  interface Wait<T> {
    T perform() throws InterruptedException;
  }

  /** A client or a worker. */
  static final class Actor {
    final Run run;
    final Thread thread;
    final BlockingQueue<Runnable> errands = new LinkedBlockingQueue<>();
    /** While it is in a wait that the adapter knows of: whether that wait is about to end. */
    volatile BooleanSupplier waking;

    Actor(Run run, String name, boolean starts, Runnable body) {
      this.run = run;
      thread = new Thread(() -> {
        ME.set(this);
        body.run();
      }, name) {
        @Override
        public void start() {
          if (!starts) {
            run.report("spawn_failed");
            throw new Injected("no_thread");
          }
          super.start();
        }
      };
      thread.setDaemon(true);
      thread.setUncaughtExceptionHandler((ignored, error) -> resultOf(error));
      run.actors.add(this);
    }

    <T> T await(BooleanSupplier ends, Wait<T> wait) throws InterruptedException {
      waking = () -> thread.isInterrupted() || ends.getAsBoolean();
      try {
        return wait.perform();
      } finally {
        waking = null;
        run.activity.incrementAndGet();
      }
    }

    /** Takes a permit, and keeps any interrupt for the pool to see. */
    void pass(Semaphore gate, boolean interruptible) {
      try {
        if (interruptible) {
          await(() -> gate.availablePermits() > 0, () -> {
            gate.acquire();
            return null;
          });
        } else {
          waking = () -> gate.availablePermits() > 0 || thread.isInterrupted();
          gate.acquireUninterruptibly();
          waking = null;
        }
      } catch (InterruptedException interrupt) {
        thread.interrupt();
      }
    }

    /** A thread that has been woken still shows as waiting until it runs, hence {@link #waking}. */
    boolean isStill(boolean trustUnknownWaits) {
      BooleanSupplier wait = waking;
      boolean stays = wait == null ? trustUnknownWaits : !wait.getAsBoolean();
      switch (thread.getState()) {
        case NEW: case TERMINATED: return true;
        case WAITING: case TIMED_WAITING: return stays && waking == wait;
        default: return false;
      }
    }
  }

  /** What a call returns if this comes out of it. */
  static String resultOf(Throwable error) {
    if (error instanceof Injected) return error.getMessage();
    if (error instanceof RejectedExecutionException) return "rejected";
    if (error instanceof IllegalArgumentException) return "invalid";
    if (!(error instanceof StackOverflowError)) error.printStackTrace();
    // These are the adapter's trouble, and must not be taken for the pool's behaviour.
    if (error instanceof LinkageError || error instanceof OutOfMemoryError) Runtime.getRuntime().halt(1);
    return "panicked";
  }

  static final class Hold {
    final Map<String, Object> where;
    final Semaphore gate = new Semaphore(0);
    int skip;

    Hold(Map<String, Object> command) {
      where = command;
      skip = (int) command.get("skip");
    }

    boolean catches(String thread, String point) {
      // On the copy, the place before a queue operation is also the place after the last access.
      boolean isDistinct = !(Weaver.IS_COPY && point.startsWith("before_"));
      return (where.get("point").equals(point) || where.get("point").equals("any") && isDistinct)
          && thread.equals(where.getOrDefault("thread", thread))
          && skip-- == 0;
    }
  }

  /** Lets the oracle hold the calling thread here. */
  static void pause(String point) {
    Actor me = ME.get();
    if (me == null || me.run.holds.isEmpty()) return;
    Hold caught = null;
    synchronized (me.run.out) {
      for (Hold hold : me.run.holds.values()) {
        if (caught == null && hold.catches(me.thread.getName(), point)) caught = hold;
      }
      if (caught == null) return;
      me.run.report("held", "point", point);
    }
    me.pass(caught.gate, false);
    me.run.report("resumed");
  }

  static <T> T pauseAround(String operation, Supplier<T> body) {
    pause("before_" + operation);
    T result = body.get();
    pause("after_" + operation);
    return result;
  }

  /** One scenario: a pool, its clients and its tasks. */
  public static final class Run implements Consumer<Map<String, Object>> {
    /** Also the lock that puts events in one order. */
    final PrintWriter out;
    final Queue<Actor> actors = new ConcurrentLinkedQueue<>();
    final Map<Object, Actor> clients = new HashMap<>();
    final Map<Object, Hold> holds = new ConcurrentSkipListMap<>();
    final Map<Object, Semaphore> gates = new ConcurrentHashMap<>();
    /** Each task, under its number and under the object that stands for it in the pool. */
    final Map<Object, Task> tasks = new ConcurrentHashMap<>();
    final Queue<Object> faults = new ConcurrentLinkedQueue<>();
    final AtomicInteger activity = new AtomicInteger();
    ThreadPoolExecutor pool;
    int workers;
    int shortMillis;
    int longMillis;
    volatile boolean hookFails;
    volatile boolean expiring;
    volatile boolean ended;

    public Run(PrintWriter out) {
      this.out = out;
    }

    ThreadPoolExecutor build(Map<String, Object> config) {
      int core = (int) config.get("core");
      Object keepAlive = config.get("keep_alive");
      RejectedExecutionHandler policy = policy(config.get("policy"));
      if (!config.containsKey("scheduled")) {
        var queue = new WatchedQueue(this, (String) config.get("queue"));
        int max = (int) config.get("max");
        return new ThreadPoolExecutor(core, max, amount(keepAlive), unit(keepAlive), queue, this::newThread, policy) {
          @Override protected void beforeExecute(Thread thread, Runnable task) { before(thread, task); }
          @Override protected void afterExecute(Runnable task, Throwable error) { after(task, error); }
          @Override protected void terminated() { terminatedHook(); }
        };
      }
      // The real factory comes through the setter, which is thereby tested.
      var timers = new ScheduledThreadPoolExecutor(core, worker -> null, policy) {
        @Override protected void beforeExecute(Thread thread, Runnable task) { before(thread, task); }
        @Override protected void afterExecute(Runnable task, Throwable error) { after(task, error); }
        @Override protected void terminated() { terminatedHook(); }

        @Override protected <V> RunnableScheduledFuture<V> decorateTask(Runnable task, RunnableScheduledFuture<V> timer) {
          ((Task) task).standsAs(timer);
          return timer;
        }
      };
      timers.setThreadFactory(this::newThread);
      timers.setKeepAliveTime(amount(keepAlive), unit(keepAlive));
      timers.setExecuteExistingDelayedTasksAfterShutdownPolicy(!config.containsKey("cancel_delayed"));
      timers.setContinueExistingPeriodicTasksAfterShutdownPolicy(config.containsKey("keep_periodic"));
      return timers;
    }

    @Override
    public void accept(Map<String, Object> command) {
      switch ((String) command.get("do")) {
        case "new":
          Map<String, Object> config = Json.object(command.get("pool"));
          shortMillis = (int) command.get("short_ms");
          longMillis = (int) command.get("long_ms");
          try {
            pool = build(config);
            if (config.containsKey("core_timeout")) pool.allowCoreThreadTimeOut(true);
          } catch (IllegalArgumentException refusal) {
            refusal.printStackTrace();
            pool = null;
          }
          break;
        case "calls": start(Json.list(command, "lanes")); break;
        case "release": gate(command.get("task")).release(); break;
        case "hold": holds.put(command.get("id"), new Hold(command)); break;
        case "resume": holds.remove(command.get("id")).gate.release(); break;
        case "fail":
          if (command.get("fault").equals("terminated_hook")) hookFails = true;
          else faults.add(command.get("fault"));
          break;
        case "sync": sync((boolean) command.get("expire")); break;
        case "end": end(); break;
        default: throw new IllegalArgumentException("unknown command " + command);
      }
    }

    Semaphore gate(Object task) {
      return gates.computeIfAbsent(task, key -> new Semaphore(0));
    }

    /** Reports an event of the calling thread, given its fields as names and values in turn. */
    void report(String event, Object... fields) {
      var message = new LinkedHashMap<Object, Object>();
      for (int i = 0; i < fields.length; i += 2) message.put(fields[i], fields[i + 1]);
      report(event, message);
    }

    void report(String event, Map<Object, Object> message) {
      message.put("event", event);
      message.put("thread", Thread.currentThread().getName());
      send(message);
    }

    void send(Map<?, ?> message) {
      String line = Json.write(message);
      synchronized (out) {
        if (ended) return;
        activity.incrementAndGet();
        out.println(line);
      }
    }

    void sync(boolean expire) {
      expiring = expire;
      // The waits inside a scheduled pool's own queue are out of sight.
      boolean blind = pool instanceof ScheduledThreadPoolExecutor;
      boolean guessing = blind || !holds.isEmpty();
      long began = System.nanoTime();
      int calm = 0;
      while (calm < 2 && System.nanoTime() - began < SETTLE_NANOS) {
        int before = activity.get();
        if (blind && expire && calm == 1) LockSupport.parkNanos(MILLISECONDS.toNanos(shortMillis + 1));
        boolean still = true;
        for (Actor actor : actors) still = still && actor.isStill(guessing);
        calm = still && activity.get() == before ? calm + 1 : 0;
        // On a busy machine a yield would give away a whole time slice.
        if (calm == 0) LockSupport.parkNanos(10_000);
      }
      send(blind && calm == 2 ? Map.of("event", "synced") : Map.of("event", "synced", "idle", calm == 2));
      out.flush();
    }

    void end() {
      synchronized (out) {
        send(Map.of("event", "end"));
        out.flush();
        ended = true;
      }
      holds.values().forEach(hold -> hold.gate.release());
      gates.values().forEach(gate -> gate.release(1 << 20));
      // A broken pool may never return from this, so a client is left to do it.
      if (pool != null) client("c0").errands.add(pool::shutdownNow);
      for (Actor actor : actors) actor.thread.interrupt();
    }

    Actor client(Object name) {
      return clients.computeIfAbsent(name, key -> {
        var client = new Actor(this, (String) name, true, this::serve);
        client.thread.start();
        return client;
      });
    }

    void serve() {
      Actor me = ME.get();
      while (!ended || !me.errands.isEmpty()) {
        try {
          me.await(() -> !me.errands.isEmpty(), me.errands::take).run();
        } catch (InterruptedException leftOver) {
          // From the end of the scenario, or from the cancelling of a task that this client ran.
        }
      }
    }

    void start(List<Object> lanes) {
      var absent = new AtomicInteger(lanes.size());
      for (Object each : lanes) {
        Map<String, Object> lane = Json.object(each);
        Runnable errand = () -> {
          absent.decrementAndGet();
          for (int spins = 0; absent.get() > 0 && !ended; spins++) {
            if (spins > 20_000) LockSupport.parkNanos(10_000);
          }
          for (Object op : Json.list(lane, "calls")) {
            // A client may have been interrupted in a task that it ran. A task keeps its interrupt.
            if (!lane.containsKey("in")) Thread.interrupted();
            callAndReport(Json.object(op));
          }
          out.flush();
        };
        if (lane.containsKey("in")) tasks.get(lane.get("in")).callAs((String) lane.get("thread"), errand);
        else client(lane.get("thread")).errands.add(errand);
      }
    }

    void callAndReport(Map<String, Object> op) {
      if (ended) return;
      report("call", new LinkedHashMap<Object, Object>(op));
      Object result;
      try {
        result = call(op);
      } catch (InterruptedException atTheEnd) {
        result = "panicked";
      } catch (RuntimeException | Error error) {
        result = resultOf(error);
      }
      report("return", "result", result);
    }

    Object call(Map<String, Object> op) throws InterruptedException {
      if (pool == null) return "invalid";
      Task target = tasks.get(op.getOrDefault("task", -1));
      Object span = op.getOrDefault("keep_alive", op.get("timeout"));
      switch ((String) op.get("op")) {
        case "execute": case "submit": new Task(op).submit(); break;
        case "cancel": return target.future().cancel(true);
        case "poll": return target.future().isDone() ? target.join() : "pending";
        case "join": return target.join();
        case "remove": return pool.remove(target.inPool);
        case "purge": pool.purge(); break;
        case "shutdown": pool.shutdown(); break;
        case "shutdown_now": return numbers(pool.shutdownNow().toArray());
        case "await_termination":
          return ME.get().await(
              () -> !span.equals("long") || pool.isTerminated(),
              () -> pool.awaitTermination(amount(span), unit(span)));
        case "prestart": return pool.prestartCoreThread();
        case "prestart_all": return pool.prestartAllCoreThreads();
        case "set_core": pool.setCorePoolSize((int) op.get("size")); break;
        case "set_max": pool.setMaximumPoolSize((int) op.get("size")); break;
        case "set_keep_alive": pool.setKeepAliveTime(amount(span), unit(span)); break;
        case "set_core_timeout": pool.allowCoreThreadTimeOut((boolean) op.get("allow")); break;
        case "set_policy": pool.setRejectedExecutionHandler(policy(op.get("policy"))); break;
        case "is_shutdown": return pool.isShutdown();
        case "is_terminating": return pool.isTerminating();
        case "is_terminated": return pool.isTerminated();
        case "has_keep_alive": return pool.getKeepAliveTime(MILLISECONDS) == millis(span);
        case "core_timeout": return pool.allowsCoreThreadTimeOut();
        case "core_size": return pool.getCorePoolSize();
        case "max_size": return pool.getMaximumPoolSize();
        case "pool_size": return pool.getPoolSize();
        case "largest": return pool.getLargestPoolSize();
        case "active": return pool.getActiveCount();
        case "completed": return pool.getCompletedTaskCount();
        case "total": return pool.getTaskCount();
        case "queued": return pool.getQueue().size();
        case "queue": return numbers(pool.getQueue().toArray());
        case "misuse":
          try {
            misuse((String) op.get("misuse"));
          } catch (NullPointerException refused) {
            return "invalid";
          }
          break;
        default: throw new LinkageError("unknown call " + op);
      }
      return "ok";
    }

    void misuse(String how) {
      var queue = new LinkedBlockingQueue<Runnable>();
      switch (how) {
        case "null_task": pool.execute(null); break;
        case "null_policy": pool.setRejectedExecutionHandler(null); break;
        case "null_factory": pool.setThreadFactory(null); break;
        case "negative_core": pool.setCorePoolSize(-1); break;
        case "negative_keep_alive": pool.setKeepAliveTime(-1, SECONDS); break;
        case "new_negative_core": new ThreadPoolExecutor(-1, 1, 1, SECONDS, queue); break;
        case "new_zero_max": new ThreadPoolExecutor(0, 0, 1, SECONDS, queue); break;
        case "new_core_above_max": new ThreadPoolExecutor(2, 1, 1, SECONDS, queue); break;
        case "new_negative_keep_alive": new ThreadPoolExecutor(1, 1, -1, SECONDS, queue); break;
        case "new_null_queue": new ThreadPoolExecutor(1, 1, 1, SECONDS, null); break;
        default: throw new LinkageError("unknown misuse " + how);
      }
    }

    List<Object> numbers(Object[] queued) {
      var numbers = new ArrayList<Object>();
      for (Object task : queued) numbers.add(tasks.get(task).number);
      return numbers;
    }

    Thread newThread(Runnable worker) {
      pause("factory");
      synchronized (out) {
        Object fault = ended ? "factory" : Objects.requireNonNullElse(faults.poll(), "");
        report("factory", "result", Map.of("factory", "refused", "factory_panic", "panicked").getOrDefault(fault, "ok"));
        if (fault.equals("factory")) return null;
        if (fault.equals("factory_panic")) throw new Injected("no_thread");
        Runnable body = () -> work(worker, fault.equals("thread_start"));
        return new Actor(this, "w" + workers++, !fault.equals("spawn"), body).thread;
      }
    }

    void work(Runnable worker, boolean startFails) {
      pause("thread_start");
      report("thread_start", "failed", startFails);
      if (startFails) return;
      try {
        worker.run();
      } finally {
        report("thread_exit");
      }
    }

    void before(Thread thread, Runnable inPool) {
      // The hook of some other thread is not this worker's hook.
      if (thread != Thread.currentThread()) return;
      Task task = tasks.get(inPool);
      report("before", "task", task.number, "failed", task.is("before_fails"));
      pause("before_hook");
      task.failIf("before_fails");
    }

    void after(Runnable inPool, Throwable error) {
      Task task = tasks.get(inPool);
      report("after", "task", task.number, "error", error != null, "failed", task.is("after_fails"));
      pause("after_hook");
      task.failIf("after_fails");
    }

    void terminatedHook() {
      boolean fails = hookFails;
      report("terminated", "failed", fails);
      pause("terminated_hook");
      if (fails) throw new Injected("panicked");
    }

    long millis(Object span) {
      return span.equals("zero") ? 0 : span.equals("short") ? shortMillis : longMillis;
    }

    /** The unit varies, so that a pool that drops it is noticed. */
    TimeUnit unit(Object span) {
      return millis(span) % 1000 == 0 ? SECONDS : MILLISECONDS;
    }

    long amount(Object span) {
      return unit(span).convert(millis(span), MILLISECONDS);
    }

    final class Task implements Runnable {
      final Map<String, Object> op;
      final Object number;
      final Semaphore gate;
      final Queue<Runnable> errands = new ConcurrentLinkedQueue<>();
      volatile Runnable inPool;
      volatile int arrival;

      Task(Map<String, Object> op) {
        this.op = op;
        number = op.get("task");
        gate = gate(number);
        tasks.put(number, this);
      }

      boolean is(String option) {
        return op.containsKey(option);
      }

      void failIf(String option) {
        if (is(option)) throw new Injected("panicked");
      }

      void standsAs(Runnable object) {
        inPool = object;
        tasks.put(object, this);
      }

      Future<?> future() {
        return (Future<?>) inPool;
      }

      void submit() {
        if (!(pool instanceof ScheduledThreadPoolExecutor)) {
          standsAs(op.get("op").equals("submit") ? new FutureTask<>(this, null) : this);
          pool.execute(inPool);
          return;
        }
        var timers = (ScheduledThreadPoolExecutor) pool;
        long delay = millis(op.getOrDefault("delay", "zero"));
        if (!is("period")) timers.schedule(this, delay, MILLISECONDS);
        else if (is("fixed_delay")) timers.scheduleWithFixedDelay(this, delay, millis(op.get("period")), MILLISECONDS);
        else timers.scheduleAtFixedRate(this, delay, millis(op.get("period")), MILLISECONDS);
      }

      /** Wakes the task at its gate to make calls, for which its thread takes a client's name. */
      void callAs(String client, Runnable calls) {
        errands.add(() -> {
          String worker = Thread.currentThread().getName();
          Thread.currentThread().setName(client);
          calls.run();
          Thread.currentThread().setName(worker);
        });
        gate.release();
      }

      String join() throws InterruptedException {
        return ME.get().await(future()::isDone, () -> {
          try {
            future().get();
            return "done";
          } catch (ExecutionException failure) {
            return "panicked";
          } catch (CancellationException cancellation) {
            return "cancelled";
          }
        });
      }

      @Override
      public void run() {
        Thread thread = Thread.currentThread();
        synchronized (out) {
          report("start", "task", number, "interrupted", thread.isInterrupted());
        }
        while (is("gated") && !ended) {
          ME.get().pass(gate, is("interruptible"));
          if (errands.isEmpty()) break;
          errands.remove().run();
        }
        synchronized (out) {
          report("finish", "task", number, "failed", is("fails"), "interrupted", thread.isInterrupted());
        }
        failIf("fails");
      }
    }
  }

  static RejectedExecutionHandler policy(Object name) {
    switch ((String) name) {
      case "caller_runs": return new ThreadPoolExecutor.CallerRunsPolicy();
      case "discard": return new ThreadPoolExecutor.DiscardPolicy();
      case "discard_oldest": return new ThreadPoolExecutor.DiscardOldestPolicy();
      default: return new ThreadPoolExecutor.AbortPolicy();
    }
  }

  /** One of the JDK's queues, with a place to hold a thread before and after each operation. */
  static final class WatchedQueue extends AbstractQueue<Runnable> implements BlockingQueue<Runnable> {
    final Run run;
    final BlockingQueue<Runnable> inner;
    /** Tasks that a hand-off queue is passing to a worker that has yet to wake. */
    final AtomicInteger passing = new AtomicInteger();
    int arrivals;

    WatchedQueue(Run run, String kind) {
      this.run = run;
      Comparator<Run.Task> order =
          Comparator.<Run.Task>comparingInt(task -> -(int) task.op.getOrDefault("priority", 0))
              .thenComparingInt(task -> task.arrival);
      String[] words = kind.split(" ");
      switch (words[0]) {
        case "bounded": inner = new ArrayBlockingQueue<>(Integer.parseInt(words[1])); break;
        case "hand_off": inner = new SynchronousQueue<>(); break;
        case "fair_hand_off": inner = new SynchronousQueue<>(true); break;
        case "lifo": inner = new LinkedBlockingDeque<>(); break;
        case "priority": inner = new PriorityBlockingQueue<>(4, Comparator.comparing(run.tasks::get, order)); break;
        default: inner = new LinkedBlockingQueue<>();
      }
    }

    synchronized boolean insert(Runnable task) {
      if (inner instanceof Deque) return ((BlockingDeque<Runnable>) inner).offerFirst(task);
      if (inner instanceof PriorityBlockingQueue) run.tasks.get(task).arrival = arrivals++;
      boolean taken = inner.offer(task);
      if (taken && inner instanceof SynchronousQueue) passing.incrementAndGet();
      return taken;
    }

    Runnable await(boolean isShort, Wait<Runnable> wait) throws InterruptedException {
      // Ends the workers of a pool that ignores shutdownNow.
      if (run.ended) throw new Injected("panicked");
      pause("before_take");
      Runnable task = ME.get().await(() -> !inner.isEmpty() || passing.get() > 0 || isShort && run.expiring, wait);
      if (task != null && inner instanceof SynchronousQueue) passing.decrementAndGet();
      pause(task == null ? "expired" : "after_take");
      return task;
    }

    @Override public Runnable take() throws InterruptedException { return await(false, inner::take); }

    @Override public Runnable poll(long time, TimeUnit unit) throws InterruptedException {
      return await(unit.toMillis(time) <= run.shortMillis, () -> inner.poll(time, unit));
    }

    @Override public boolean offer(Runnable task) { return pauseAround("offer", () -> insert(task)); }
    @Override public Runnable poll() { return pauseAround("poll", inner::poll); }
    @Override public boolean remove(Object task) { return pauseAround("remove", () -> inner.remove(task)); }
    @Override public boolean isEmpty() { return pauseAround("is_empty", inner::isEmpty); }
    @Override public int drainTo(Collection<? super Runnable> sink) { return Word.after(inner.drainTo(sink)); }
    @Override public int drainTo(Collection<? super Runnable> sink, int most) { return inner.drainTo(sink, most); }
    @Override public Object[] toArray() { return Word.after(inner.toArray()); }
    @Override public <T> T[] toArray(T[] array) { return inner.toArray(array); }
    @Override public void put(Runnable task) throws InterruptedException { inner.put(task); }
    @Override public boolean offer(Runnable task, long time, TimeUnit unit) throws InterruptedException { return inner.offer(task, time, unit); }
    @Override public Runnable peek() { return inner.peek(); }
    @Override public int size() { return Word.after(inner.size()); }
    @Override public int remainingCapacity() { return inner.remainingCapacity(); }
    @Override public Iterator<Runnable> iterator() { return inner.iterator(); }
  }

  /**
   * Serves {@code hold any}. The public API cannot stop a thread between two accesses to the pool's
   * control word, so scenarios with that hold run on a second copy of the pool's classes, whose
   * AtomicInteger is a {@link Word}, whose ReentrantLock is a {@link Lock}, and whose workers extend
   * {@link Sync}. Only names in the constant pool change: the instructions are those that this JVM
   * has loaded, patches included.
   */
  static final class Weaver extends ClassLoader {
    static final boolean IS_COPY = ThreadPoolExecutor.class.getName().startsWith("woven.");
    static final String JDK = "java/util/concurrent/";
    static final String COPY = "woven/";
    static final Pattern COPIED = Pattern.compile(JDK + "(?=(Scheduled)?ThreadPoolExecutor|RejectedExecutionHandler)");
    static final Map<String, String> STAND_INS = Map.of(
        JDK + "atomic/AtomicInteger", "JdkAdapter$Word",
        JDK + "locks/ReentrantLock", "JdkAdapter$Lock",
        JDK + "locks/AbstractQueuedSynchronizer", "JdkAdapter$Sync",
        "jdk/internal/vm/SharedThreadContainer", "JdkAdapter$Container");

    Weaver() {
      super(JdkAdapter.class.getClassLoader());
    }

    /** {@link Run} on the copy, or on the original if this pool cannot be copied faithfully. */
    static Class<?> wovenRun() {
      try {
        var weaver = new Weaver();
        weaver.loadClass("woven.ScheduledThreadPoolExecutor");
        return weaver.loadClass(Run.class.getName());
      } catch (ClassNotFoundException | LinkageError obstacle) {
        System.err.println("`hold any` stops only at the named points: " + obstacle);
        return Run.class;
      }
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
      String path = name.replace('.', '/');
      boolean isPool = path.startsWith(COPY);
      if (!isPool && !name.startsWith("JdkAdapter")) return super.loadClass(name, resolve);
      if (findLoadedClass(name) != null) return findLoadedClass(name);
      try (InputStream file = getParent().getResourceAsStream(path.replace(COPY, JDK) + ".class")) {
        if (file == null) throw new IOException("its class file cannot be read");
        // The weaver's own strings name the originals, but its copy is never used.
        byte[] code = rename(new DataInputStream(file), isPool);
        return defineClass(name, code, 0, code.length);
      } catch (IOException obstacle) {
        throw new ClassNotFoundException(name + ": " + obstacle.getMessage());
      }
    }

    /** Rewrites the strings of a constant pool, as laid out in section 4.4 of the JVM specification. */
    static byte[] rename(DataInputStream in, boolean isPool) throws IOException {
      final int utf8 = 1, longValue = 5, doubleValue = 6, methodRef = 10;
      final int[] sizeByTag = {0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};
      var bytes = new ByteArrayOutputStream();
      var out = new DataOutputStream(bytes);
      out.writeLong(in.readLong());
      int count = in.readUnsignedShort();
      out.writeShort(count);
      var strings = new String[count];
      var entries = new java.nio.ByteBuffer[count];
      var methods = new ArrayList<java.nio.ByteBuffer>();
      for (int i = 1; i < count; i++) {
        int tag = in.readUnsignedByte();
        out.writeByte(tag);
        if (tag == utf8) {
          strings[i] = COPIED.matcher(in.readUTF()).replaceAll(COPY);
          for (var standIn : STAND_INS.entrySet()) {
            if (isPool) strings[i] = strings[i].replace(standIn.getKey(), standIn.getValue());
          }
          if (isPool && (strings[i].startsWith("jdk/internal/") || Sync.lacks(strings[i]))) throw new IOException("it uses " + strings[i]);
          out.writeUTF(strings[i]);
        } else {
          entries[i] = java.nio.ByteBuffer.wrap(in.readNBytes(sizeByTag[tag]));
          out.write(entries[i].array());
          if (tag == methodRef) methods.add(entries[i]);
          if (tag == longValue || tag == doubleValue) i++;
        }
      }
      for (var method : methods) {
        String owner = strings[entries[method.getChar(0)].getChar(0)];
        String name = strings[entries[method.getChar(2)].getChar(0)];
        boolean offered = name.equals("<init>") || Arrays.stream(Word.class.getMethods()).anyMatch(it -> it.getName().equals(name));
        if (isPool && owner.equals("JdkAdapter$Word") && !offered) throw new IOException("it uses AtomicInteger." + name);
      }
      in.transferTo(out);
      return bytes.toByteArray();
    }
  }

  /** An AtomicInteger with a place to hold a thread after each access. */
  public static final class Word {
    private final AtomicInteger value;

    public Word() { this(0); }
    public Word(int initial) { value = new AtomicInteger(initial); }

    static <T> T after(T result) {
      pause("any");
      return result;
    }

    public int get() { return after(value.get()); }
    public void set(int next) { getAndSet(next); }
    public int getAndSet(int next) { return after(value.getAndSet(next)); }
    public boolean compareAndSet(int expected, int next) { return after(value.compareAndSet(expected, next)); }
    public int getAndAdd(int delta) { return after(value.getAndAdd(delta)); }
    public int addAndGet(int delta) { return getAndAdd(delta) + delta; }
    public int getAndIncrement() { return getAndAdd(1); }
    public int getAndDecrement() { return getAndAdd(-1); }
    public int incrementAndGet() { return addAndGet(1); }
    public int decrementAndGet() { return addAndGet(-1); }
  }

  /** A ReentrantLock with a place to hold a thread after each release. */
  public static final class Lock extends ReentrantLock {
    private static final long serialVersionUID = 1;

    public Lock() {}
    public Lock(boolean fair) { super(fair); }

    @Override
    public void unlock() {
      super.unlock();
      pause("any");
    }
  }

  /** A worker's lock, with places to hold a thread that takes it, reads it or has borrowed it. */
  public abstract static class Sync {
    private final Inner inner = new Inner();

    @SuppressWarnings("serial")
    private final class Inner extends AbstractQueuedSynchronizer {
      @Override protected boolean tryAcquire(int count) { return Sync.this.tryAcquire(count); }
      @Override protected boolean tryRelease(int count) { return Sync.this.tryRelease(count); }
    }

    private final AtomicInteger state = new AtomicInteger();
    private volatile Thread owner;
    private boolean waitedFor;

    /** Whether this names a method of the original that is missing here. */
    static boolean lacks(String name) {
      return Arrays.stream(AbstractQueuedSynchronizer.class.getDeclaredMethods())
          .anyMatch(it -> Modifier.isFinal(it.getModifiers()) && Modifier.isPublic(it.getModifiers()) && it.getName().equals(name))
          && Arrays.stream(Sync.class.getMethods()).noneMatch(it -> it.getName().equals(name));
    }

    protected abstract boolean tryAcquire(int count);
    protected abstract boolean tryRelease(int count);

    public void acquire(int count) {
      pause("any");
      inner.acquire(count);
      waitedFor = true;
    }

    public boolean compareAndSetState(int expected, int next) {
      return state.compareAndSet(expected, next) && Word.after(true);
    }

    /** A worker's own release comes just before an access to the control word, and needs no place. */
    public boolean release(int count) {
      boolean wasBorrowed = !waitedFor && state.get() > 0;
      waitedFor = false;
      boolean isFree = inner.release(count);
      return wasBorrowed ? Word.after(isFree) : isFree;
    }

    public int getState() { return Word.after(state.get()); }
    public void setState(int next) { state.set(next); }
    public Thread getExclusiveOwnerThread() { return owner; }
    public void setExclusiveOwnerThread(Thread thread) { owner = thread; }
  }

  /** Stands in for the JDK's internal record of a pool's threads, which only diagnostics read. */
  public static final class Container {
    public static Container create(String name) { return new Container(); }
    public void start(Thread thread) { thread.start(); }
    public void close() {}
  }

  /** As much of JSON as the protocol uses: the oracle sends no escapes, fractions or nulls. */
  static final class Json {
    static final Pattern TOKEN = Pattern.compile("\"[^\"]*\"|[-\\w]+|[\\[\\]{}]");

    static Map<String, Object> read(String line) {
      return object(next(TOKEN.matcher(line)));
    }

    /** The next value, or null at the end of an array or object. */
    static Object next(Matcher tokens) {
      tokens.find();
      String token = tokens.group();
      switch (token.charAt(0)) {
        case '{':
          var object = new LinkedHashMap<Object, Object>();
          for (Object key; (key = next(tokens)) != null; ) object.put(key, next(tokens));
          return object;
        case '[':
          var array = new ArrayList<Object>();
          for (Object item; (item = next(tokens)) != null; ) array.add(item);
          return array;
        case '}': case ']': return null;
        case '"': return token.substring(1, token.length() - 1);
        case 't': case 'f': return Boolean.valueOf(token);
        default: return (int) Math.min(Long.parseLong(token), Integer.MAX_VALUE);
      }
    }

    static StringBuilder write(Object value, StringBuilder text) {
      String separator = "";
      if (value instanceof Map) {
        text.append('{');
        for (var field : ((Map<?, ?>) value).entrySet()) {
          write(field.getValue(), write(field.getKey(), text.append(separator)).append(':'));
          separator = ",";
        }
        return text.append('}');
      }
      if (value instanceof List) {
        text.append('[');
        for (Object item : (List<?>) value) {
          write(item, text.append(separator));
          separator = ",";
        }
        return text.append(']');
      }
      return value instanceof String ? text.append('"').append(value).append('"') : text.append(value);
    }

    static String write(Object value) {
      return write(value, new StringBuilder(128)).toString();
    }

    @SuppressWarnings("unchecked")
    static Map<String, Object> object(Object value) {
      return (Map<String, Object>) value;
    }

    @SuppressWarnings("unchecked")
    static List<Object> list(Map<String, Object> object, String key) {
      return (List<Object>) object.get(key);
    }
  }
}
