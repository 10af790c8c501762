package io.blocklane.client.internal.session;

/** Creates the library's threads as daemon threads, so that none of them keeps the JVM alive. */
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
