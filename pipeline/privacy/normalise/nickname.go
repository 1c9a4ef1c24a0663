package normalise

import (
	"strings"
	"sync"
)

// Nicknames returns the familiar forms of a folded given name. The slice must not be changed.
func Nicknames(name string) []string { return nicknames()[name] }

var nicknames = sync.OnceValue(func() map[string][]string {
	table := make(map[string][]string, 256)
	for entry := range strings.SplitSeq(nicknameTable, ";") {
		formal, familiar, _ := strings.Cut(entry, ":")
		for name := range strings.FieldsSeq(formal) {
			table[name] = strings.Fields(familiar)
		}
	}
	return table
})

const nicknameTable = `
abigail: abby abbie gail; abraham: abe; albert: al bert bertie; alexander: alex al alec sandy sasha xander;
alexandra: alex lexi sandra sandy sasha; alfred: al alf alfie fred; alison allison: ali allie; amanda: mandy;
andrew: andy drew; angela: angie; ann anne anna: annie; anthony antony: tony; antonio: toni tony; arthur: art artie;
barbara: barb babs; benjamin: ben benny benji; bernard: bernie; beverly: bev; bridget: bridie biddy;
caroline carolyn: carol carrie; catherine: cathy cath cat kate katie; charles: charlie chuck chas;
charlotte: lottie charlie; christine christina: chris chrissie tina; christopher: chris kit; cornelius: con neil;
cynthia: cindy; daniel: dan danny; david: dave davy; deborah debra: deb debbie; dennis denis: denny;
dmitri dmitry: dima; dolores: lola; donald: don donnie; dorothy: dot dottie dolly; douglas: doug;
edward: ed eddie ted teddy ned; edmund edwin: ed eddie; ekaterina: katya; eleanor: ellie nell nora;
elizabeth elisabeth: liz lizzie beth betty betsy eliza libby lisa elsie; emily: em emmy; enrique: quique;
eugene: gene; florence: flo; frances: fran frankie; francis: frank fran frankie; francisco: paco pancho fran;
frederick: fred freddie; friedrich: fritz; gabriel: gabe; gabrielle gabriela: gabby gabi; geoffrey: geoff;
gerald gerard: gerry jerry ger; giovanni: gianni; giuseppe: beppe peppe; gregory: greg; guillermo: memo;
harold: harry hal; henry: harry hank hal; ignacio: nacho; isabel isabella isabelle: bella izzy; jacob: jake;
jacqueline: jackie; james: jim jimmy jamie; janet: jan; jeffrey: jeff; jennifer: jen jenny; jeremiah jerome: jerry;
jessica: jess jessie; joanna joanne: jo; johannes johann: hans; john: jack johnny; jonathan: jon jonny; jose: pepe;
joseph: joe joey; josephine: jo josie; joshua: josh; judith: judy;
katherine katharine kathryn kathleen: kate katie kathy kath kat kitty kay; kenneth: ken kenny; kimberly: kim;
lawrence laurence: larry; leonard: leo len lenny; louis: lou; madeleine madeline: maddie; manuel: manolo manny;
margaret: maggie meg peggy marge madge; martin: marty; mary: molly polly mae; matthew: matt matty; maxine: max;
megan: meg; melissa: mel missy; michael: mike mick mickey mikey; mikhail: misha; natalie natalia: nat natasha;
nathaniel nathan: nate nat; nicholas nicolas: nick nicky; nicola nicole: nikki nicky; oliver: ollie; olivia: liv;
pamela: pam; patricia: pat patty tricia trish; patrick: pat paddy; penelope: penny; peter: pete;
philip phillip: phil pip; raymond: ray; rebecca: becky becca; richard: dick rick ricky rich richie;
robert: bob bobby rob robbie bert; roberto: beto; ronald: ron ronnie; russell: russ; samantha: sam sammy;
samuel: sam sammy; sandra: sandy; sarah sara: sally sadie; stephanie: steph; stephen steven: steve stevie;
stuart: stu; susan susanna suzanne: sue susie suzy; terence terrence: terry; theodore: theo ted teddy;
theresa teresa: terry tess tessa; thomas: tom tommy; timothy: tim timmy; valerie: val; victoria: vicky vicki tori;
vincent: vince vinny; virginia: ginny; vladimir: vlad volodya; walter: walt wally;
william: bill billy will willie liam; zachary: zach zack`
