package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "token", description = "Give people and programs the use of the API, the metrics and the web page.")
final class TokenCommand {
    private static final String PATH = "/tokens";

    @Command(description = "Make a token, and print it. It cannot be shown again.")
    void create(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--read-only", description = "It can look, but change nothing and read no volume's data.")
                    boolean readOnly,
            @Option(
                            names = "--scope",
                            paramLabel = "SCOPE",
                            description =
                                    "It reaches only the volumes and hosts of this scope, which include all that it makes.")
                    @Nullable
                    String scope)
            throws IOException {
        Api.IssuedToken issued =
                server.connect().post(PATH, new Api.NewToken(name, readOnly, scope), Api.IssuedToken.class);
        output.print(issued, issued.token());
    }

    @Command(description = "List the tokens. 'local' is the one in the data directory.")
    void list(@Mixin ServerLocation server, @Mixin Output output) throws IOException {
        output.printTable(
                List.of(server.connect().get(PATH, Api.TokenView[].class)),
                List.of("NAME", "RIGHTS", "CREATED"),
                token -> List.of(
                        token.name(),
                        (token.readOnly() ? "read-only" : "admin")
                                + (token.scope() == null ? "" : " in scope " + token.scope()),
                        Objects.requireNonNullElse(token.created(), "")));
    }

    @Command(description = "Revoke a token, at once.")
    void delete(@Mixin ServerLocation server, @Parameters(paramLabel = "NAME") String name) throws IOException {
        server.connect().delete(PATH + AdminClient.segment(name));
    }
}
