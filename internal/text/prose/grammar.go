package prose

// grammar is one sentence a line. A word in wordClasses stands for any word of that class,
// and a class that is written with a capital gives its words one. Every length from
// shortestSentence to the longest has a line, so that a text of any length ends in a full stop.
const grammar = `
Things act .
People act .
People act manner .
Adjective things act .
Adjective people act manner .
People handle adjective things .
Det person acted manner .
Det person handled det thing .
Det adjective person acted manner .
Det place seemed degree adjective .
Det adjective person handled det thing .
Det person acted near det place .
Time , det person acted manner .
Det person manner handled det adjective thing .
Det thing near det place seemed adjective .
Time , det person handled det thing .
Time , det adjective person handled det thing .
Det person handled det thing near det place .
Adjective people often handle things near det place .
Det adjective thing near det place seemed degree adjective .
Det person handled det thing and then acted manner .
Near det adjective place , det person acted manner .
Det person said that det adjective thing seemed degree adjective .
Time , people handle adjective things near det adjective place .
Det person handled det thing because det place seemed adjective .
When det person acted , det adjective person handled det thing .
Det adjective person manner handled det thing near det adjective place .
Det thing seemed adjective , but det person handled it manner anyway .
Near det place , adjective people handle things while adjective people act .
Det person who handled det adjective thing acted manner near det adjective place .
Time , det adjective person handled det thing , and det person acted .
When det person handled det adjective thing , det place seemed degree adjective again .
`

const shortestSentence = 3

// wordClasses holds common words, most of which are one token in any English vocabulary.
func wordClasses() map[string]string {
	return map[string]string{
		"det":    "the the the the this that every each one another our their his her your my",
		"filler": "a the one it so and",
		"degree": "very quite rather almost too fairly somewhat truly unusually strangely",
		"seemed": "seemed looked was became remained felt appeared stayed",
		"near":   "near behind beside inside beyond outside above below around across under past",
		"when":   "when after before while once although because since",
		"time":   "today yesterday later meanwhile sometimes soon then now finally eventually recently still instead again first next",
		"manner": `slowly quickly quietly carefully gently easily calmly proudly happily suddenly softly warmly
			firmly openly briefly gladly neatly politely steadily eagerly patiently silently freely safely`,
		"adjective": `old new small large quiet bright dark warm cold green blue red white black yellow brown golden
			silver young ancient modern simple strange familiar gentle heavy light narrow wide tall short long round
			smooth rough soft clean busy calm careful clever curious distant empty famous fresh friendly happy hidden
			honest huge little local lonely lucky patient perfect plain polite proud rare rich serious sharp silent
			slow steady strong sweet tiny tired useful wild wise wooden brave broad cheerful elegant faithful fine
			generous grand humble lively loyal modest noble ordinary pale pleasant precious rapid remote royal solid`,
		"person": `teacher doctor farmer driver writer painter student pilot captain sailor baker singer dancer nurse
			judge lawyer artist author editor engineer scientist soldier merchant neighbor visitor stranger friend
			child girl boy woman man king queen prince guard guide hunter keeper leader manager mayor officer owner
			partner player poet priest professor reader reporter runner servant sister brother mother father uncle
			cousin worker builder chef clerk coach designer detective director expert guest host inspector knight
			musician passenger photographer researcher scholar speaker traveler veteran volunteer witness`,
		"people": `teachers doctors farmers drivers writers students pilots artists authors engineers scientists soldiers
			neighbors visitors strangers friends children girls boys women men kings guards leaders managers officers
			owners partners players readers workers families parents people experts guests musicians volunteers`,
		"thing": `book letter map table chair window door lamp clock bottle basket box bag coat hat boat ship train
			wagon wheel engine machine camera picture painting mirror candle blanket carpet curtain key lock rope
			ladder hammer knife spoon plate bowl cup glass apple orange lemon cake bread stone shell feather flower
			leaf branch seed coin ring crown sword shield flag bell drum piano guitar song story poem message report
			plan puzzle question answer idea secret signal ticket package pencil notebook journal newspaper radio
			telephone bicycle truck fence gate bench barrel bucket brush button chain compass device diamond`,
		"things": `books letters maps tables chairs windows doors clocks bottles boxes bags boats ships trains wheels
			engines machines cameras pictures keys plates apples stones shells flowers leaves seeds coins rings flags
			bells songs stories messages reports plans questions answers ideas secrets signals tickets things tools`,
		"place": `river lake mountain valley forest garden field meadow island harbor beach desert village town city
			castle tower bridge station market library museum school church theater factory farm kitchen office
			hotel hospital palace temple cabin cottage cave cliff coast canal road street path square park hill
			stream pond shore airport border camp college court gallery hall highway mill restaurant shop studio`,
		"handled": `found carried opened closed painted watched moved lifted dropped cleaned repaired built bought sold
			borrowed returned studied described noticed remembered forgot followed checked counted covered delivered
			designed discovered examined explained gathered held kept loved measured mentioned needed offered ordered
			packed picked placed prepared protected pulled pushed raised reached received saved shared showed tested
			touched turned used wanted washed wrapped admired brought chose collected drew hid made saw took`,
		"handle": `find carry open close paint watch move lift clean repair build buy sell borrow study describe notice
			remember follow check count deliver design discover examine explain gather hold keep love measure need
			offer order pack prepare protect share show test use want admire bring choose collect draw make`,
		"acted": `waited walked smiled laughed listened worked rested slept spoke sang danced arrived left returned paused
			stopped nodded answered agreed continued traveled wandered whispered played stood sat ran moved turned`,
		"act": "wait move change remain arrive return matter help work travel appear wander rest last improve gather",
	}
}
