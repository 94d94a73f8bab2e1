//! The ids by which the text, the machine, the executor and the models cite a rule.

use super::words::words;

macro_rules! rules {
    ($($variant:ident = $id:literal $summary:literal,)+) => {
        words! {
            /// A rule of the algorithm, or (`GUA`) a guarantee that any pool owes its users.
            Rule, "a rule" {
                $(#[doc = $summary] $variant = $id,)+
            }
        }

        impl Rule {
            /// The rule in a few words. The specification's text has it in full.
            pub const fn summary(self) -> &'static str {
                match self {
                    $(Self::$variant => $summary,)+
                }
            }
        }
    };
}

rules! {
    Life1 = "LIFE-1" "one word holds the run state and the worker count",
    Life2 = "LIFE-2" "run states only go forward",
    Life3 = "LIFE-3" "the pool tidies up once it is shut down with no worker and no task to run",
    Life4 = "LIFE-4" "the terminated hook runs once, and then the pool is terminated",
    Adm1 = "ADM-1" "below the core size, a task gets a new worker",
    Adm2 = "ADM-2" "otherwise a running pool offers the task to the queue",
    Adm3 = "ADM-3" "a task queued as the pool shut down is taken back and rejected",
    Adm4 = "ADM-4" "a queued task with too few workers gets a rescue worker",
    Adm5 = "ADM-5" "a task that the queue refuses gets an overflow worker, or is rejected",
    Adm6 = "ADM-6" "a new task does not overtake a backlog",
    Adm7 = "ADM-7" "a task that no thread can be found for is given back",
    Adm8 = "ADM-8" "a blocking submission waits for room",
    Wrk1 = "WRK-1" "after shutdown, a worker is added only to serve a backlog",
    Wrk2 = "WRK-2" "a worker's slot is reserved within the bound",
    Wrk3 = "WRK-3" "the thread is created, registered under the main lock, and started",
    Wrk4 = "WRK-4" "a worker that cannot start gives up its slot",
    Wrk5 = "WRK-5" "a worker runs each task between its hooks",
    Wrk6 = "WRK-6" "a worker leaves on stop, or on shutdown once the queue is empty",
    Wrk7 = "WRK-7" "a spare worker retires after the keep-alive time",
    Wrk8 = "WRK-8" "a worker above the maximum size leaves",
    Wrk9 = "WRK-9" "a worker that crashes is replaced",
    Wrk10 = "WRK-10" "a leaving worker keeps the pool at its minimum",
    Wrk11 = "WRK-11" "a panic in start-up code loses no task",
    Wrk12 = "WRK-12" "core workers can be started ahead of work",
    Que1 = "QUE-1" "a FIFO queue gives tasks out in the order they came",
    Que2 = "QUE-2" "a bounded queue holds exactly its capacity",
    Que3 = "QUE-3" "a hand-off succeeds only if a worker is waiting",
    Que4 = "QUE-4" "a fair hand-off serves the worker that has waited longest",
    Que5 = "QUE-5" "no worker waits while there is a task to take",
    Que6 = "QUE-6" "a task is removed by identity",
    Que7 = "QUE-7" "a LIFO queue gives out the newest task",
    Que8 = "QUE-8" "a priority queue gives out the highest priority, oldest first",
    Que9 = "QUE-9" "a delay queue gives out tasks that are due, earliest first",
    Que10 = "QUE-10" "a custom queue keeps the queue contract",
    Rej1 = "REJ-1" "abort gives the task back with an error",
    Rej2 = "REJ-2" "caller-runs runs the task on the submitter unless the pool is shut down",
    Rej3 = "REJ-3" "discard drops the task",
    Rej4 = "REJ-4" "discard-oldest drops the head of the queue and tries again",
    Rej5 = "REJ-5" "a custom policy decides for itself",
    Shut1 = "SHUT-1" "shutdown refuses new tasks and wakes idle workers",
    Shut2 = "SHUT-2" "shutdown_now stops the pool and returns the queued tasks in order",
    Shut3 = "SHUT-3" "a running task is interrupted by shutdown_now, and not by shutdown",
    Shut4 = "SHUT-4" "each leaving worker wakes another",
    Shut5 = "SHUT-5" "await_termination is true only of a terminated pool",
    Shut6 = "SHUT-6" "shutting down or waiting finds a worker for a backlog",
    Shut7 = "SHUT-7" "dropping the pool shuts it down and waits",
    Cfg1 = "CFG-1" "the sizes are always valid, and can change together",
    Cfg2 = "CFG-2" "setting the core size starts or wakes workers",
    Cfg3 = "CFG-3" "setting the maximum size wakes surplus workers",
    Cfg4 = "CFG-4" "a shorter keep-alive time applies to workers already waiting",
    Cfg5 = "CFG-5" "core time-out lets every worker retire",
    Cfg6 = "CFG-6" "a new policy applies to later rejections",
    Stat1 = "STAT-1" "pool size and largest count registered workers",
    Stat2 = "STAT-2" "active, queued, completed and total are exact at rest",
    Hnd1 = "HND-1" "a handle resolves once, with the result or the panic",
    Hnd2 = "HND-2" "a task cancelled before its run never runs",
    Hnd3 = "HND-3" "a task cancelled during its run is interrupted",
    Hnd4 = "HND-4" "a dropped task resolves its handle",
    Hnd5 = "HND-5" "purge takes cancelled tasks out of the queue",
    Hnd6 = "HND-6" "invoke_all waits for every task",
    Hnd7 = "HND-7" "invoke_any gives the first success",
    Hnd8 = "HND-8" "results can be had in order of completion",
    Sch1 = "SCH-1" "a delayed task runs once, and not before it is due",
    Sch2 = "SCH-2" "a fixed-rate task is due a period after it was last due",
    Sch3 = "SCH-3" "a fixed-delay task is due a period after its last run ended",
    Sch4 = "SCH-4" "a periodic task never overlaps itself, and a panic ends it",
    Sch5 = "SCH-5" "two policies say which scheduled tasks outlive shutdown",
    Sch6 = "SCH-6" "a cancelled scheduled task leaves the queue at once",
    Sch7 = "SCH-7" "a task scheduled as the pool shuts down runs or is rejected",
    Gua1 = "GUA-1" "a task runs at most once, and never if it was refused, handed back, dropped or cancelled first",
    Gua2 = "GUA-2" "every accepted task is run, handed back, cancelled or dropped by the policy",
    Gua3 = "GUA-3" "a task submitted after shutdown is not accepted, and none is refused without cause",
    Gua4 = "GUA-4" "a pool that is shut down terminates once its tasks are settled",
    Gua5 = "GUA-5" "termination comes once, after shutdown, and after every task",
    Gua6 = "GUA-6" "at rest, a runnable task waits only if max(core, 1) workers are busy",
    Gua7 = "GUA-7" "there are never more workers than the maximum size",
    Gua8 = "GUA-8" "the core size is never above the maximum size",
    Gua9 = "GUA-9" "a pool of one thread with an unbounded FIFO queue runs tasks in submission order",
    Gua10 = "GUA-10" "a handle tells the truth, and resolves once its task is settled",
    Gua11 = "GUA-11" "a task is interrupted only by shutdown_now or its own cancellation",
    Gua12 = "GUA-12" "every call returns unless it has something to wait for, and the pool comes to rest",
}

impl Rule {
    /// Whether this is a guarantee, and so binds pools of any design.
    pub fn is_guarantee(self) -> bool {
        self >= Self::Gua1
    }
}
