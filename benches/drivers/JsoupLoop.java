import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;
import org.jsoup.safety.Safelist;

/** Parses the loose HTML of documentation comments with jsoup, queries it, cleans it and prints it. */
class JsoupLoop {
    private static final Pattern COMMENT = Pattern.compile("(?s)/\\*\\*.*?\\*/");

    static String page(String source) {
        return COMMENT.matcher(source).results().map(MatchResult::group)
                .map(comment -> comment.replaceAll("(?m)^\\s*/?\\*+/?", ""))
                .map(comment -> comment.replaceAll("\\{@(\\w+) ([^{}]*)}", "<code class=$1>$2</code>"))
                .map(comment -> comment.replaceAll("@(param|return|throws|see)", "<dt title='$1'>$1<dd>"))
                .collect(Collectors.joining("</div><div class=member>", "<div class=type>", "</div>"));
    }

    public static void main(String[] args) throws Throwable {
        List<String> pages = Corpus.read(args[1]).values().stream().map(JsoupLoop::page).toList();
        Steady.perIteration(args[0], () -> {
            long sum = 0;
            for (String page : pages) {
                Document document = Jsoup.parse(page);
                sum = sum * 31 + document.select("div.member > p code.link, dt[title=throws] + dd:contains(null)").size();
                sum = sum * 31 + document.text().hashCode();
                sum = sum * 31 + Jsoup.clean(page, Safelist.basic()).hashCode();
            }
            return sum;
        });
    }
}
