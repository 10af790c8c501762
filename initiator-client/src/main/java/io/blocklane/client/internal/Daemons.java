package io.blocklane.client.internal;

/** The library's threads, none of which keeps a program alive. */
final class Daemons {
    private Daemons() {}

    static Thread create(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        return thread;
    }

    static void start(String name, Runnable work) {
        create(name, work).start();
    }
}
