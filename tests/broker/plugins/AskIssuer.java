import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerExtensionsValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/**
 * Checks a bearer token by GET of the JAAS option "issuer" plus the token, which answers with its
 * expiry in Unix milliseconds. A login's extensions are printed to the log.
 */
public class AskIssuer implements AuthenticateCallbackHandler {
    private record Token(String value, long lifetimeMs) implements OAuthBearerToken {
        public Set<String> scope() { return Set.of(); }
        public String principalName() { return "worker"; }
        public Long startTimeMs() { return null; }
    }

    private String issuer;

    public void configure(Map<String, ?> configs, String name, List<AppConfigurationEntry> jaas) {
        issuer = (String) jaas.get(0).getOptions().get("issuer");
    }

    public void handle(Callback[] callbacks) {
        for (Callback callback : callbacks) {
            if (callback instanceof OAuthBearerValidatorCallback login) {
                check(login);
            } else if (callback instanceof OAuthBearerExtensionsValidatorCallback extensions) {
                System.out.println("extensions " + extensions.inputExtensions().map());
            }
        }
    }

    private void check(OAuthBearerValidatorCallback login) {
        try (InputStream answer = URI.create(issuer + login.tokenValue()).toURL().openStream()) {
            long expires = Long.parseLong(new String(answer.readAllBytes()));
            login.token(new Token(login.tokenValue(), expires));
        } catch (IOException refused) {
            login.error("invalid_token", null, null);
        }
    }

    public void close() {}
}
