//! The defects that can be switched on in the seeded pool, each in one line of it.

macro_rules! bugs {
    (races: $($race:ident)*; plain: $($plain:ident)*;) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Bug { $($race,)* $($plain,)* }

        /// These show only when two threads overlap.
        pub const RACES: &[Bug] = &[$(Bug::$race),*];
        /// These show when calls are made one at a time.
        pub const PLAIN: &[Bug] = &[$(Bug::$plain),*];
    };
}

bugs! {
    races:
        NoShutdownRecheck
        RecheckRefusesTakenTask
        RescueTrustsStaleCount
        ReserveWithoutCompare
        ReserveIgnoresBound
        RetireWithoutCompare
        AdvanceWithoutCompare
        TidyWithoutCompare
        NoCheckUnderLock
        NoWakeOne
        RollbackForgetsTermination
        RemoveForgetsTermination
        WakeBeforeAdvance
        NoReplacementForBacklog
        LeaverCountedAfterTermination
        LateTaskNotInterrupted;
    plain:
        GrowsBeforeQueueing
        NoOverflowWorker
        NoRescueWorker
        BoundOffByOne
        QueuesAfterShutdown
        RollbackKeepsCount
        CrashNotReplaced
        CrashNotReplacedInShutdown
        CoreWorkersRetire
        NeverRetires
        RetiresWithoutWaiting
        KeepAliveHalved
        KeepAliveDoubled
        ShutdownAbandonsQueue
        ShutdownInterruptsTasks
        ShutdownNowReversesQueue
        ShutdownNowSparesTasks
        StateGoesBack
        CallerRunsAfterShutdown
        DiscardsNewest
        NoAfterHookOnFailure
        NoTerminatedHook
        HookPanicStopsTermination
        TaskInterruptsItself
        RaisingCoreStartsNothing
        LoweringMaxWakesNobody
        CoreMayExceedMax
        LargestFalls
        CompletedLostOnExit;
}
