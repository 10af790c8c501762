package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.AdminCredentials;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.proto.Sha256;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.Token;
import java.io.IOException;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Creates, checks and deletes the bearer tokens that give access to the API. */
public final class Tokens {
    private static final Logger LOG = LoggerFactory.getLogger(Tokens.class);
    /** The token in the data directory, which local commands use. Each node of a cluster has its own. */
    private static final Api.TokenView LOCAL = new Api.TokenView("local", false, null, null);

    private final Catalog catalog;
    private final String localHash;

    public Tokens(Catalog catalog, CredentialFiles credentials) {
        this.catalog = catalog;
        localHash = hash(credentials.token());
    }

    /** Looks a token up by its hash, so that the timing of the comparison reveals nothing about valid tokens. */
    Optional<Api.TokenView> identify(String token) {
        String hash = hash(token);
        return hash.equals(localHash)
                ? Optional.of(LOCAL)
                : catalog.state().tokens().entrySet().stream()
                        .filter(entry -> entry.getValue().sha256().equals(hash))
                        .findAny()
                        .map(Tokens::view);
    }

    List<Api.TokenView> list() {
        return Stream.concat(
                        Stream.of(LOCAL),
                        catalog.state().tokens().entrySet().stream().map(Tokens::view))
                .toList();
    }

    Api.IssuedToken create(Api.NewToken request, ClusterAdmin cluster) throws IOException {
        String name = Names.check("token", ApiValues.required(request.name(), "name"));
        if (name.equals(LOCAL.name())) {
            throw Token.taken(name);
        }
        String scope = request.scope() == null ? null : Scope.checkName(request.scope());
        if (scope != null) {
            // An older node would not know that the token is limited.
            cluster.requireManagement();
        }
        String token = AdminCredentials.newToken();
        catalog.apply(
                new Token.Add(name, new Token(hash(token), request.readOnly(), System.currentTimeMillis(), scope)));
        LOG.info("Created the {} token {}", request.readOnly() ? "read-only" : "admin", name);
        return new Api.IssuedToken(name, request.readOnly(), token);
    }

    void delete(String name) throws IOException {
        if (Names.fold(name).equals(LOCAL.name())) {
            throw CatalogException.conflict(
                    "the local token cannot be deleted: to replace it, delete admin.token in the data directory, and restart");
        }
        catalog.apply(new Token.Delete(name));
        LOG.info("Deleted token {}", Names.fold(name));
    }

    private static Api.TokenView view(Map.Entry<String, Token> token) {
        return new Api.TokenView(
                token.getKey(),
                token.getValue().readOnly(),
                ApiValues.time(Instant.ofEpochMilli(token.getValue().createdAt())),
                token.getValue().scope());
    }

    private static String hash(String token) {
        return HexFormat.of().formatHex(Sha256.of(token));
    }
}
