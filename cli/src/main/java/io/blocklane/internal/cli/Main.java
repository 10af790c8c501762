package io.blocklane.internal.cli;

import io.blocklane.internal.cli.attach.AttachCommand;
import io.blocklane.internal.cli.bench.BenchCommand;
import io.blocklane.internal.server.catalog.CatalogException;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;

/** The entry point. A failure that the user can fix is printed as one line, never as a stack trace. */
@Command(
        name = "blocklane",
        description = "A block storage target for RDMA and TCP.",
        mixinStandardHelpOptions = true,
        scope = ScopeType.INHERIT,
        versionProvider = Main.Version.class,
        usageHelpAutoWidth = true)
public final class Main {
    private static final List<Class<?>> COMMANDS = List.of(
            ServeCommand.class,
            StatusCommand.class,
            DoctorCommand.class,
            VolumeCommand.class,
            SnapshotCommand.class,
            ScheduleCommand.class,
            HostCommand.class,
            ExportCommand.class,
            ClusterCommand.class,
            DriveCommand.class,
            SpaceCommand.class,
            ImageCommand.class,
            BackupCommand.class,
            CatalogCommand.class,
            ScrubCommand.class,
            CheckCommand.class,
            AcceptLossCommand.class,
            TokenCommand.class,
            AttachCommand.class,
            CsiCommand.class,
            BenchCommand.class,
            CompletionCommand.class);

    private Main() {}

    public static void main(String[] args) {
        System.exit(commandLine(args).execute(args));
    }

    /**
     * Builds the parser. If the arguments name a subcommand, only that one is built, because building all of them takes
     * longer than most commands run.
     */
    public static CommandLine commandLine(String... args) {
        List<Class<?>> named = COMMANDS.stream()
                .filter(type -> args.length > 0
                        && type.getAnnotation(Command.class).name().equals(args[0]))
                .toList();
        CommandLine root = new CommandLine(new Main());
        (named.isEmpty() ? COMMANDS : named).forEach(type -> root.addSubcommand(new CommandLine(type)));
        return root.setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setParameterExceptionHandler(Main::explainUsage)
                .setExecutionExceptionHandler((cause, command, parsed) -> {
                    if (!(cause instanceof IOException
                            || cause instanceof IllegalArgumentException
                            || cause instanceof CatalogException)) {
                        throw cause;
                    }
                    command.getErr().println("blocklane: " + cause.getMessage());
                    return ExitStatus.of(cause);
                });
    }

    private static int explainUsage(ParameterException cause, String[] args) {
        CommandLine command = cause.getCommandLine();
        if (!command.getSubcommands().isEmpty()
                && String.valueOf(cause.getMessage()).startsWith("Missing required subcommand")) {
            command.usage(command.getErr());
        } else {
            command.getErr()
                    .println("blocklane: " + describe(cause) + "; see `"
                            + command.getCommandSpec().qualifiedName() + " --help`");
        }
        return ExitStatus.USAGE;
    }

    private static String describe(ParameterException cause) {
        List<String> near = cause instanceof CommandLine.UnmatchedArgumentException unmatched
                ? unmatched.getSuggestions()
                : List.of();
        return String.valueOf(cause.getMessage()).replaceFirst("^Error: ", "")
                + (near.isEmpty() ? "" : "; the nearest is '" + near.get(0) + "'");
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"blocklane " + Main.class.getPackage().getImplementationVersion()};
        }
    }
}
