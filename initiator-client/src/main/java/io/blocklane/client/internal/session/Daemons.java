package io.blocklane.client.internal.session;

/** The library's threads, none of which keeps a program alive. */
public final class Daemons {
    private Daemons() {}

    public static Thread create(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        return thread;
    }

    public static void start(String name, Runnable work) {
        create(name, work).start();
    }
}
